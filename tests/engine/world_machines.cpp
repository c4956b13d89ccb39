// The workers' side of World: their links, and their tasks' processes.

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "model/overloaded.hpp"
#include "model/placeholders.hpp"
#include "model/quantities.hpp"
#include "world.hpp"

namespace limber::testing {
namespace {

struct Script {
  Duration length{};
  int exit_status = 0;
  Bytes memory = 0;
};

Script read_script(const pilot::Spawn& spawn) {
  const ItemShape shape{.fields = spawn.task.item.size()};
  std::istringstream words(
      fill(spawn.step->recipe.run.front(), {shape, spawn.task.item, spawn.task.position}));
  Script script;
  for (std::string verb, value; words >> verb >> value;) {
    if (verb == "sleep") {
      script.length = parse_duration(value).value();
    } else if (verb == "use") {
      script.memory = parse_size(value).value();
    } else if (verb == "flaky") {
      script.exit_status = spawn.task.attempt.number < std::stoi(value) ? 1 : 0;
    } else {
      EXPECT_EQ(verb, "exit");
      script.exit_status = std::stoi(value);
    }
  }
  return script;
}

}  // namespace

void World::start_worker_by_hand(int cpus) {
  boot(std::nullopt, std::nullopt, {cpus, 8 * kGiB}, kDefaultLease, {});
}

void World::kill_worker(WorkerId worker) {
  power_off(machine_of(worker));
}

void World::tell_worker_to_end(WorkerId worker) {
  to_pilot(machine_of(worker), pilot::ToldToEnd{});
}

void World::cut_link(WorkerId worker, Duration duration) {
  Machine& machine = machine_of(worker);
  machine.cut_until = std::max(machine.cut_until, now_ + duration);
  // A connection that lost something cannot go on as if it had not.
  at(machine.cut_until, [this, &machine, link = machine.link] {
    if (machine.is_up && link && machine.link == link) {
      hang_up(machine);
      to_pilot(machine, pilot::Disconnected{});
    }
  });
}

std::vector<WorkerId> World::workers() const {
  std::vector<WorkerId> up;
  for (const auto& machine : machines_) {
    if (machine->is_up) {
      up.push_back(machine->worker);
    }
  }
  return up;
}

std::vector<World::Run> World::runs_of(const std::string& task) const {
  std::vector<Run> found;
  std::ranges::copy_if(runs_, std::back_inserter(found), [&](const Run& run) { return run.task == task; });
  return found;
}

int World::kills() const {
  return static_cast<int>(std::ranges::count_if(runs_, &Run::was_killed));
}

World::Machine& World::boot(std::optional<WorkerId> worker, std::optional<std::string> pool, Resources size,
                            Duration lease, Duration delay) {
  const pilot::Settings settings{.identity = {.worker = worker,
                                              .instance = std::to_string(machines_.size()),
                                              .host = "node",
                                              .size = size},
                                 .lease = lease,
                                 .boot_delay = delay};
  machines_.push_back(std::make_unique<Machine>(Machine{.worker = worker.value_or(WorkerId{}),
                                                        .pool = std::move(pool),
                                                        .size = size,
                                                        .pilot = {settings, now_}}));
  Machine& machine = *machines_.back();
  at(now_, [this, &machine] { to_pilot(machine, pilot::Tick{}); });
  return machine;
}

World::Machine& World::machine_of(WorkerId worker) {
  const auto found = std::ranges::find_if(
      machines_, [&](const auto& machine) { return machine->is_up && machine->worker == worker; });
  return *machines_.at(found - machines_.begin());
}

void World::to_pilot(Machine& machine, const pilot::Event& event) {
  if (!machine.is_up) {
    return;
  }
  if (const auto* order = std::get_if<Order>(&event);
      order != nullptr && std::holds_alternative<order::Welcome>(*order)) {
    machine.worker = std::get<order::Welcome>(*order).worker;
  }
  const pilot::Effects effects = machine.pilot.handle(now_, event);
  for (const pilot::Effect& effect : effects.actions) {
    act(machine, effect);
  }
  if (effects.wake_at < machine.wake_at) {
    machine.wake_at = effects.wake_at;
    at(effects.wake_at, [this, &machine] {
      if (now_ >= machine.wake_at) {
        machine.wake_at = kNever;
        to_pilot(machine, pilot::Tick{});
      }
    });
  }
}

void World::act(Machine& machine, const pilot::Effect& effect) {
  const auto send = [&](const Report& report) {
    if (now_ >= machine.cut_until) {
      at_coordinator(latency_, [this, link = machine.link.value(), report] {
        if (links_.contains(link)) {
          to_engine(event::Heard{link, report});
        }
      });
    }
  };
  const auto signal = [&](const pilot::Signal& order) {
    at(now_ + (order.kind == pilot::Signal::Kind::kKill ? 1ms : 500ms), [this, &machine, order] {
      end_run(machine, order.attempt, {.ending = Ending::kSignalled, .code = 9});
    });
  };
  std::visit(Overloaded{send, signal, [&](const pilot::Dial& /*dial*/) { dial(machine); },
                        [&](const pilot::HangUp& /*hang_up*/) { hang_up(machine); },
                        [&](const pilot::Spawn& order) { spawn(machine, order); },
                        [](const pilot::Forget& /*forget*/) {},
                        [&](const pilot::Exit& /*exit*/) { power_off(machine); }},
             effect);
}

void World::dial(Machine& machine) {
  at(now_ + latency_, [this, &machine] {
    if (!machine.is_up || !engine_ || now_ < machine.cut_until) {
      to_pilot(machine, pilot::Disconnected{"no answer"});
      return;
    }
    machine.link = LinkId{++last_link_};
    links_[*machine.link] = &machine;
    to_pilot(machine, pilot::Connected{});
  });
}

void World::hang_up(Machine& machine) {
  const auto link = std::exchange(machine.link, std::nullopt);
  if (link && now_ >= machine.cut_until) {
    at_coordinator(latency_, [this, link] {
      if (links_.erase(*link) > 0) {
        to_engine(event::LinkClosed{*link});
      }
    });
  }
}

void World::power_off(Machine& machine) {
  machine.is_up = false;
  while (!machine.running.empty()) {
    end_run(machine, machine.running.begin()->first, {.ending = Ending::kSignalled, .code = 9});
  }
  hang_up(machine);
}

void World::spawn(Machine& machine, const pilot::Spawn& spawn) {
  check_start(machine, spawn);
  const Script script = read_script(spawn);
  const AttemptId id = spawn.task.attempt.id;
  machine.running[id] = {runs_.size(), script.memory};
  runs_.push_back({.task = task_name(spawn.step->name, spawn.task.position),
                   .job = spawn.step->job,
                   .worker = machine.worker,
                   .attempt = spawn.task.attempt,
                   .started = now_});
  at(now_ + script.length,
     [this, &machine, id, script] { end_run(machine, id, {.code = script.exit_status}); });
  if (script.memory > 0) {
    at(now_ + 200ms, [this, &machine] {
      pilot::MemorySampled sample;
      for (const auto& [attempt, run] : machine.running) {
        sample.in_use.emplace_back(attempt, run.second);
      }
      to_pilot(machine, sample);
    });
  }
}

void World::end_run(Machine& machine, AttemptId attempt, Outcome outcome) {
  const auto running = machine.running.extract(attempt);
  if (!running) {
    return;
  }
  Run& run = runs_[running.mapped().first];
  run.ended = now_;
  run.was_killed = outcome.ending == Ending::kSignalled;
  run.ok = outcome.ok();
  if (run.ok) {
    succeeded_[run.attempt.task.step].insert(run.attempt.task.serial);
  }
  outcome.usage = {.wall = now_ - run.started, .peak_memory = running.mapped().second};
  to_pilot(machine, pilot::ProcessEnded{attempt, outcome});
}

void World::check_start(const Machine& machine, const pilot::Spawn& spawn) const {
  const Attempt& attempt = spawn.task.attempt;
  const event::JobSubmitted& submitted = jobs_.at(spawn.step->job);
  const Step& step = *std::ranges::find(submitted.job->steps, spawn.step->name, &Step::name);
  const std::string name = task_name(step.name, spawn.task.position);

  Resources free = machine.size;
  for (const auto& [id, run] : machine.running) {
    free -= runs_[run.first].attempt.reserved;
  }
  EXPECT_TRUE(free.holds(attempt.reserved)) << name << " overfills its worker";
  EXPECT_TRUE(step.pools.empty() || std::ranges::count(step.pools, machine.pool.value_or("manual")) > 0)
      << name;

  for (const StepIndex parent : step.after) {
    const StepKey key = submitted.keys[parent];
    const auto results = std::ranges::count(disk_.results, key, &TaskKey::step);
    const bool may_skip = std::holds_alternative<SameItemsAs>(submitted.job->steps[parent].each);
    EXPECT_TRUE(may_skip || results >= std::ssize(disk_.serials.at(key)))
        << name << " starts before its parents end";
  }
  if (const auto* same = std::get_if<SameItemsAs>(&step.each)) {
    const StepKey key = submitted.keys[same->step];
    EXPECT_TRUE(succeeded_.contains(key) &&
                succeeded_.at(key).contains(disk_.serials.at(key).at(spawn.task.item)))
        << name << " starts before its own parent task is done";
  }
}

}  // namespace limber::testing
