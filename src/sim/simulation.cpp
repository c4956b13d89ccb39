#include "sim/simulation.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "fleet/patience.hpp"

namespace limber::sim {
namespace {

constexpr int kMostIdleTicks = 10'000;

}  // namespace

Simulation::Simulation(const Options& options)
    : options_(options),
      network_(
          agenda_, options_.delays, faults_, options.seed, [this](const Event& event) { tell(event); },
          [this](HostId host, const pilot::Event& event) { hosts_.tell(host, event); }),
      hosts_(agenda_, network_, site_, options_.delays, witnesses_,
             [this](const pilot::Spawn& spawn) {
               return jobs_.at(spawn.step->job).work(step_of(spawn.step->key), spawn);
             }),
      pools_(agenda_, hosts_, site_, faults_, options.seed) {}

void Simulation::submit(JobId id, Submission submission) {
  const auto [entry, is_new] = jobs_.try_emplace(id);
  StoredJob& job = entry->second;
  static_cast<Submission&>(job) = std::move(submission);
  if (is_new) {
    job.started = now();
  }
  while (job.keys.size() < job.workload->job.steps.size()) {
    steps_by_key_.push_back(job.keys.size());
    job.keys.push_back(StepKey{static_cast<std::uint32_t>(steps_by_key_.size())});
  }
  if (is_up()) {
    hand_over(id);
  }
}

void Simulation::set_goal(JobId id, const Goal& goal) {
  jobs_.at(id).goal = goal;
  tell(event::GoalChanged{id, goal});
}

void Simulation::set_max(PoolIndex pool, int max) {
  for (Witness* witness : witnesses_) {
    witness->on_max_changing(pool);
  }
  Pool& changed = site_.pools.at(pool);
  changed.max = max;
  changed.min = std::min(changed.min, max);
  tell(event::MaxChanged{pool, max});
}

void Simulation::stop(JobId id, JobState as, bool at_once) {
  tell(event::StopAsked{.job = id, .as = as, .at_once = at_once});
}

void Simulation::start() {
  if (is_up()) {
    crash();
  }
  fleet::Inheritance inheritance{.last_alive = last_alive_};
  for (const auto& [id, record] : journal_.workers()) {
    inheritance.workers.push_back(record);
  }
  engine_ = std::make_unique<engine::Engine>(site_, policy::make_policy(policy_).value(), ++epoch_,
                                             inheritance, now());
  network_.listen();
  for (const auto& [id, job] : jobs_) {
    hand_over(id);
  }
}

void Simulation::crash() {
  if (!is_up()) {
    return;
  }
  for (auto& [id, job] : jobs_) {
    job.elapsed_before = engine_->status(id, now()).elapsed;
  }
  last_alive_ =
      std::max(last_alive_.value_or(Time{}), now() - now().time_since_epoch() % fleet::kIdleCommitGap);
  engine_.reset();
  ended_.clear();
  wake_at_ = kNever;
  network_.stop_listening();
}

// A tick comes last in its instant, so that one pass serves all that has arrived.
void Simulation::run_next() {
  if (agenda_.next() <= wake_at_) {
    idle_ticks_ = 0;
    agenda_.run_next();
    return;
  }
  idle_ticks_ = wake_at_ > now() ? 0 : idle_ticks_ + 1;
  if (idle_ticks_ > kMostIdleTicks) {
    throw std::logic_error("the engine asks for tick after tick, and lets no time pass");
  }
  agenda_.advance_to(std::exchange(wake_at_, kNever));
  tell(event::Tick{});
}

void Simulation::run_until(Time when) {
  while (next() <= when) {
    run_next();
  }
  agenda_.advance_to(when);
}

void Simulation::hand_over(JobId id) {
  const StoredJob& job = jobs_.at(id);
  tell(event::JobSubmitted{.id = id,
                           .job = {job.workload, &job.workload->job},
                           .keys = job.keys,
                           .started = job.started,
                           .elapsed_before = job.elapsed_before,
                           .goal = job.goal,
                           .experience = job.experience});
}

template <typename Action>
void Simulation::later(Duration delay, Action action) {
  agenda_.after(delay, [this, epoch = epoch_, act = std::move(action)]() mutable {
    if (is_up() && epoch == epoch_) {
      act();
    }
  });
}

void Simulation::tell(const Event& event) {
  if (!is_up()) {
    return;
  }
  Effects effects = engine_->handle(now(), event);
  if (bug_) {
    bug_(effects);
  }
  wake_at_ = std::min(wake_at_, std::max(effects.wake_at, now()));
  for (const Notice& notice : effects.notices) {
    for (Witness* witness : witnesses_) {
      witness->on_notice(notice);
    }
  }
  for (Effect& effect : effects.at_once) {
    act(effect);
  }
  if (!options_.keeps_records) {
    effects.records.clear();
  }
  if (effects.records.empty() && effects.once_durable.empty()) {
    return;
  }
  later(options_.delays.commit,
        [this, records = std::move(effects.records), waiting = std::move(effects.once_durable)]() mutable {
          commit(records);
          for (Effect& effect : waiting) {
            act(effect);
          }
        });
}

void Simulation::answer(Duration delay, Event event) {
  later(delay, [this, reply = std::move(event)] { tell(reply); });
}

void Simulation::commit(const std::vector<Record>& records) {
  last_alive_ = now();
  for (const Record& record : records) {
    journal_.write(record);
    for (Witness* witness : witnesses_) {
      witness->on_commit(record);
    }
  }
}

void Simulation::act(Effect& effect) {
  std::visit([this](auto& asked) { perform(asked); }, effect);
}

void Simulation::perform(effect::Send& send) {
  network_.send(send.link, std::move(send.order));
}

void Simulation::perform(const effect::CloseLink& close) {
  network_.close(close.link);
}

void Simulation::perform(const effect::Launch& launch) {
  for (Witness* witness : witnesses_) {
    witness->on_launch(launch);
  }
  answer(options_.delays.provider, event::Launched{launch.worker, pools_.launch(launch)});
}

void Simulation::perform(const effect::ListMachines& list) {
  Inventory inventory = pools_.list(list.pool);
  const Duration delay =
      options_.delays.provider + options_.delays.listed_machine * std::ssize(inventory.machines);
  answer(delay, event::MachinesListed{list.pool, std::move(inventory)});
}

void Simulation::perform(const effect::Terminate& terminate) {
  agenda_.after(options_.delays.message + options_.delays.provider, [this, terminate] {
    if (!pools_.terminate(terminate)) {
      tell(event::TerminationFailed{terminate.pool, "403 Forbidden"});
    }
  });
}

void Simulation::perform(const effect::ListItems& list) {
  if (!list.items) {
    answer(options_.delays.commit, event::ItemsListed{list.job, list.step, fail("the glob matches nothing")});
    return;
  }
  const StoredJob& job = jobs_.at(list.job);
  Listing listing = journal_.list_items(job.keys[list.step], list.items);
  if (list.step < job.workload->steps.size()) {
    listing.input_sizes = job.workload->steps[list.step].input_sizes;
  }
  answer(options_.delays.commit, event::ItemsListed{list.job, list.step, std::move(listing)});
}

void Simulation::perform(const effect::RunSearch& search) {
  search.search->run();
  answer({}, event::SearchEnded{});
}

}  // namespace limber::sim
