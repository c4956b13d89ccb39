// The coordinator's side of World: the agenda, the disk and the provider.

#include "world.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "formats/job_file.hpp"
#include "formats/site_file.hpp"
#include "model/overloaded.hpp"
#include "scheduling/fit.hpp"

namespace limber::testing {
namespace {

constexpr Duration kCommitTime = 3ms;
constexpr Duration kProviderTime = 2ms;

template <typename T>
T valid(Result<T> result) {
  if (!result) {
    throw std::invalid_argument(to_text(result.error()));
  }
  return *std::move(result);
}

}  // namespace

World& World::pool(const PoolSketch& sketch) {
  const Money price{static_cast<std::int64_t>(sketch.price * 1e6)};
  site_.pools.push_back({.name = sketch.name,
                         .types = {{.size = {sketch.cpus, sketch.memory}, .hourly_price = price}},
                         .boot = sketch.boot,
                         .min = sketch.min,
                         .max = sketch.max,
                         .traits = {.list_every = 30s, .list_gap = 10ms}});
  return *this;
}

World& World::site(const std::string& yaml) {
  site_ = valid(formats::parse_site(yaml, "site.yaml", {.cpus = 1, .memory = 8 * kGiB}));
  for (Pool& pool : site_.pools) {
    pool.traits = {.list_every = 30s, .list_gap = 10ms};
  }
  return *this;
}

World& World::policy(std::string text) {
  policy_ = std::move(text);
  return *this;
}

World& World::job(const std::string& steps, std::optional<JobId> replaces,
                  const std::function<void(Job&)>& adjust) {
  Job job = valid(formats::parse_job("steps: {" + steps + "}", "job.yaml"));
  if (adjust) {
    adjust(job);
  }
  EXPECT_TRUE(scheduling::check_fit(job, site_));
  const JobId id = replaces.value_or(JobId{static_cast<std::uint32_t>(jobs_.size() + 1)});
  event::JobSubmitted& submitted = jobs_[id];
  while (submitted.keys.size() < job.steps.size()) {
    submitted.keys.push_back(StepKey{++last_key_});
  }
  submitted.id = id;
  submitted.job = std::make_shared<const Job>(std::move(job));
  if (engine_) {
    to_engine(submitted);
  }
  return *this;
}

World& World::tasks(int count, Duration each) {
  return job("work: {each: {range: 1-" + std::to_string(count) + "}, run: sleep " +
             std::to_string(each / 1ms) + "ms}");
}

void World::run_for(Duration duration) {
  if (epoch_ == 0) {
    start_engine();
  }
  const Time until = now_ + duration;
  while (!agenda_.empty() && agenda_.begin()->first <= until) {
    const auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    next.mapped()();
  }
  now_ = until;
}

void World::finish() {
  run_for({});
  const Time limit = now_ + 48h;
  while (!engine_->is_idle() && now_ < limit) {
    run_for(1s);
  }
  ASSERT_TRUE(engine_->is_idle()) << "the job does not end";
  run_for(1s);
  for (const auto& machine : machines_) {
    EXPECT_FALSE(machine->is_up && machine->pool) << worker_name(machine->worker) << " is left";
  }
}

void World::stop(JobState as, bool at_once) {
  to_engine(event::StopAsked{.job = JobId{1}, .as = as, .at_once = at_once});
}

void World::crash() {
  engine_.reset();
  ++epoch_;
  while (!links_.empty()) {
    act(effect::CloseLink{links_.begin()->first});
  }
}

void World::restart() {
  start_engine();
}

void World::at(Time when, std::function<void()> action) {
  agenda_.emplace(when, std::move(action));
}

void World::at_coordinator(Duration delay, std::function<void()> action) {
  at(now_ + delay, [this, epoch = epoch_, action = std::move(action)] {
    if (engine_ && epoch == epoch_) {
      action();
    }
  });
}

void World::start_engine() {
  fleet::Inheritance inheritance{.last_alive = epoch_ > 0 ? std::optional(disk_.last_write.value_or(Time{}))
                                                          : std::nullopt};
  for (const auto& [id, record] : disk_.workers) {
    inheritance.workers.push_back(record);
  }
  engine_.emplace(site_, valid(policy::make_policy(policy_)), ++epoch_, inheritance, now_);
  engine_wake_at_ = kNever;
  for (const auto& [id, submitted] : jobs_) {
    to_engine(submitted);
  }
}

void World::to_engine(const Event& event) {
  const Effects effects = engine_->handle(now_, event);
  notices_.insert(notices_.end(), effects.notices.begin(), effects.notices.end());
  for (const Effect& effect : effects.at_once) {
    act(effect);
  }
  if (!effects.records.empty() || !effects.once_durable.empty()) {
    at_coordinator(kCommitTime, [this, effects] {
      commit(effects.records);
      for (const Effect& effect : effects.once_durable) {
        act(effect);
      }
    });
  }
  if (effects.wake_at < engine_wake_at_) {
    engine_wake_at_ = std::max(effects.wake_at, now_);
    at_coordinator(engine_wake_at_ - now_, [this] {
      if (now_ >= engine_wake_at_) {
        engine_wake_at_ = kNever;
        to_engine(event::Tick{});
      }
    });
  }
}

void World::commit(const std::vector<Record>& records) {
  disk_.last_write = now_;
  for (const Record& record : records) {
    if (const auto* worker = std::get_if<WorkerRecord>(&record)) {
      disk_.workers[worker->id] = *worker;
      continue;
    }
    const auto& attempt = std::get<AttemptRecord>(record);
    disk_.attempts.push_back(attempt);
    if (attempt.verdict == Verdict::kDone || attempt.verdict == Verdict::kFailed) {
      EXPECT_TRUE(disk_.results.insert(attempt.task).second)
          << "a second result for serial " << attempt.task.serial;
    }
  }
}

void World::act(const Effect& effect) {
  const auto to_worker = [this](LinkId link, const pilot::Event& event) {
    if (const auto found = links_.find(link); found != links_.end()) {
      at(now_ + latency_, [this, link, &machine = *found->second, event] {
        if (machine.link != link || now_ < machine.cut_until) {
          return;
        }
        if (std::holds_alternative<pilot::Disconnected>(event)) {
          machine.link.reset();
        }
        to_pilot(machine, event);
      });
    }
  };
  const auto send = [&](const effect::Send& message) { to_worker(message.link, message.order); };
  const auto close = [&](const effect::CloseLink& closing) {
    to_worker(closing.link, pilot::Disconnected{});
    links_.erase(closing.link);
  };
  const auto terminate = [&](const effect::Terminate& order) {
    for (const std::string& id : order.provider_ids) {
      at(now_ + latency_ + kProviderTime, [this, id] { power_off(*machines_.at(std::stoul(id))); });
    }
  };
  const auto items = [&](const effect::ListItems& list) {
    const Result<Listing> listing =
        list.items ? Result<Listing>(list_items(list)) : fail("the glob matches nothing");
    at_coordinator(kCommitTime, [this, list, listing] {
      to_engine(event::ItemsListed{list.job, list.step, listing});
    });
  };
  std::visit(Overloaded{send, close, terminate, items, [&](const effect::Launch& wanted) { launch(wanted); },
                        [&](const effect::ListMachines& list) { list_machines(list.pool); },
                        [](const effect::EndJob& /*end*/) {}},
             effect);
}

void World::launch(const effect::Launch& launch) {
  const Pool& pool = site_.pools[launch.pool];
  EXPECT_TRUE(disk_.workers.contains(launch.worker)) << "a launch that is not on disk";
  launch_times_.push_back(now_);
  LaunchResult result = launch::Refused{"the queue is closed"};
  if (launches_ != Launches::kAreRefused) {
    const auto is_in_pool = [&](const auto& machine) { return machine->is_up && machine->pool == pool.name; };
    const auto is_twin = [&](const auto& machine) {
      return machine->pool && machine->worker == launch.worker;
    };
    EXPECT_LT(std::ranges::count_if(machines_, is_in_pool), pool.max) << "a launch above max";
    EXPECT_TRUE(std::ranges::none_of(machines_, is_twin)) << "launched twice";
    boot(launch.worker, pool.name, launch.type.size, pool.lease,
         launches_ == Launches::kNeverCall ? 1000h : pool.boot);
    result = launches_ == Launches::kAreNotAnswered ? LaunchResult{launch::Unknown{"timed out"}}
                                                    : launch::Accepted{std::to_string(machines_.size() - 1)};
  }
  at_coordinator(kProviderTime, [this, worker = launch.worker, result] {
    to_engine(event::Launched{worker, result});
  });
}

void World::list_machines(PoolIndex pool) {
  Inventory inventory{.complete = !listings_fail_};
  for (std::size_t index = 0; index < machines_.size() && !listings_fail_; ++index) {
    if (machines_[index]->is_up && machines_[index]->pool == site_.pools[pool].name) {
      inventory.machines.push_back({machines_[index]->worker, std::to_string(index)});
    }
  }
  at_coordinator(kProviderTime, [this, pool, inventory] {
    to_engine(event::MachinesListed{pool, inventory});
  });
}

Listing World::list_items(const effect::ListItems& list) {
  const StepKey key = jobs_.at(list.job).keys[list.step];
  auto& serials = disk_.serials[key];
  Listing listing{.items = list.items};
  std::map<Serial, Position> positions;
  for (Position position = 0; position < list.items->size(); ++position) {
    listing.serials.push_back(serials.emplace(list.items->at(position), serials.size()).first->second);
    positions[listing.serials.back()] = position;
  }
  for (const AttemptRecord& attempt : disk_.attempts) {
    if (attempt.task.step != key || !positions.contains(attempt.task.serial)) {
      continue;
    }
    const Position position = positions[attempt.task.serial];
    if (attempt.verdict == Verdict::kDone || attempt.verdict == Verdict::kFailed) {
      (attempt.verdict == Verdict::kDone ? listing.done : listing.failed).push_back(position);
    } else {
      Setbacks& setbacks = listing.setbacks[position];
      setbacks.attempts = attempt.number;
      setbacks.retries_used += attempt.verdict == Verdict::kRetry ? 1 : 0;
      setbacks.raised_memory = attempt.raised_memory;
    }
  }
  return listing;
}

}  // namespace limber::testing
