#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/overloaded.hpp"
#include "model/quantities.hpp"
#include "scenario.hpp"

namespace limber::testing {
namespace {

constexpr JobId kJob{1};
constexpr int kStrikes = 16;
constexpr Duration kLongestCalm = 24h;
/// The engine may give a task up as the killer of this many workers.
constexpr int kWorkersToLose = 5;

std::string clock_text(Time time) {
  return fmt::format("{:.3f}", std::chrono::duration<double>(time.time_since_epoch()).count());
}

class Trial : private sim::Witness {
 public:
  Trial(std::uint64_t seed, const Twist& twist)
      : scenario_(draw_scenario(seed)),
        dice_(seed, 1),
        world_({.seed = seed, .delays = scenario_.delays}),
        checks_(world_, [this](const sim::Violation& violation) { note(violation); }),
        goal_(scenario_.job.goal) {
    scenario_.policy = twist.policy.value_or(scenario_.policy);
    world_.plant(twist.bug);
    world_.add_witness(*this);
    world_.site() = scenario_.site;
    world_.set_policy(scenario_.policy);
    world_.faults() = scenario_.faults;
    world_.submit(kJob, scenario_.job);
  }

  TrialResult run() && {
    try {
      introduce();
      storm();
      calm();
    } catch (const std::exception& error) {
      note({"no crash", error.what()});
    }
    list_machines();
    return std::move(result_);
  }

 private:
  void storm() {
    upset_provider();
    world_.start();
    for (int strikes = 0; strikes < kStrikes && !result_.violation; ++strikes) {
      // Races are close to the last strike, or to whatever happens next.
      const Time soon = dice_.one_in(2) ? world_.now() : std::min(world_.next(), world_.now() + 1min);
      world_.run_until(dice_.one_in(3) ? soon + dice_.between(Duration{}, 80ms)
                                       : world_.now() + dice_.between(Duration{}, scenario_.storm / 5));
      strike();
    }
  }

  void strike() {
    if (!world_.is_up()) {
      world_.run_until(world_.now() + (dice_.one_in(5) ? 10min : 0s));
      resume();
    } else if (dice_.happens(scenario_.restarts)) {
      tell("the coordinator crashes");
      world_.crash();
      ++result_.restarts;
    } else if (dice_.happens(scenario_.lost_workers)) {
      strike_worker();
    } else if (dice_.one_in(4)) {
      steer();
    } else {
      upset_provider();
    }
  }

  void strike_worker() {
    std::vector<sim::HostId> up;
    sim::Hosts& hosts = world_.hosts();
    for (sim::HostId host = 0; host < hosts.lives().size(); ++host) {
      if (!hosts.lives()[host].ended) {
        up.push_back(host);
      }
    }
    if (up.empty()) {
      return;
    }
    const sim::HostId host = up[dice_.between(0, std::ssize(up) - 1)];
    const std::string name = worker_name(hosts.lives()[host].worker);
    const Duration span = dice_.between(Duration{1ms}, dice_.one_of<Duration>({5s, 400s}));
    const int kind = dice_.roll(0, 4);
    if (kind <= 1) {
      tell(fmt::format("{} is cut off for {}", name, duration_text(span)));
      hosts.cut(host, span);
    }
    if (kind == 1 || kind == 2) {
      tell(name + " is killed");
      hosts.power_off(host);
    } else if (kind == 3) {
      tell(name + " is told to end");
      hosts.tell_to_end(host);
    } else if (kind == 4) {
      tell(fmt::format("{} will be taken back in {}", name, duration_text(span)));
      hosts.reclaim(host, span);
    }
  }

  void upset_provider() {
    using Launches = sim::Faults::Launches;
    using Kind = launch::Refused::Kind;
    sim::Faults& faults = world_.faults();
    faults.launches = dice_.one_of({Launches::kAreRefused, Launches::kAreRefused, Launches::kAreNotAnswered,
                                    Launches::kAreLost, Launches::kCannotReach, Launches::kVanish,
                                    scenario_.may_hang_machines ? Launches::kNeverCall : Launches::kWork});
    faults.refusal.kind = dice_.one_of({Kind::kFault, Kind::kCeiling, Kind::kNoCapacity});
    faults.most_queued = dice_.one_in(6) ? std::optional(dice_.roll(1, 2)) : std::nullopt;
    // Older than a provider's stated lag, a listing would be a lie.
    Duration lag = Duration::max();
    for (const Pool& pool : scenario_.site.pools) {
      lag = std::min(lag, pool.traits.listing_lag);
    }
    faults.listing_age = dice_.between(Duration{}, lag);
  }

  /// What a user may do in mid-run.
  void steer() {
    const int kind = dice_.roll(0, 3);
    if (kind == 0) {
      const PoolIndex pool = dice_.between(0, std::ssize(scenario_.site.pools) - 1);
      const int max = dice_.roll(0, 6);
      tell(fmt::format("the max of {} is set to {}", scenario_.site.pools[pool].name, max));
      world_.set_max(pool, max);
    } else if (kind == 1) {
      goal_.deadline = world_.now() + dice_.between(Duration{1s}, 3 * scenario_.storm);
      tell("the deadline is set to " + duration_text(goal_.deadline->time_since_epoch()));
      world_.set_goal(kJob, goal_);
    } else if (kind == 2) {
      tell("a worker is started by hand");
      world_.hosts().start_by_hand({2, 8 * kGiB});
    } else if (dice_.one_in(3)) {
      tell("the job is interrupted");
      world_.stop(kJob, JobState::kInterrupted, dice_.one_in(2));
    }
  }

  void calm() {
    tell("calm");
    world_.faults() = {};
    for (PoolIndex pool = 0; pool < scenario_.site.pools.size(); ++pool) {
      PoolBehaviour& behaviour = world_.site().pools[pool].behaviour;
      behaviour.reclaim_after.reset();
      // A job rightly waits for ever if the only machines that it can afford are not to be had.
      if (goal_.budget) {
        behaviour.capacity = behaviour.capacity == 0 ? std::nullopt : behaviour.capacity;
        behaviour.type_capacity.clear();
      }
      world_.set_max(pool, scenario_.site.pools[pool].max);
    }
    if (!world_.is_up()) {
      resume();
    }
    JobState state = settle();
    if (state == JobState::kInterrupted) {
      state = resume_and_settle();
    }
    if (state == JobState::kOverBudget && goal_.budget) {
      goal_.budget->millionths *= 2;
      state = resume_and_settle();
    }
    if (state == JobState::kOverBudget) {
      goal_.budget.reset();
      state = resume_and_settle();
    }
    if (state == JobState::kDone) {
      checks_.check_all_done(kJob);
    } else if (state != JobState::kFailed) {
      note({"the job ends", "it is not done at the end of the calm"});
    } else {
      check_failures();
    }
  }

  void resume() {
    tell("a coordinator starts; " + goal_text());
    world_.start();
  }

  JobState resume_and_settle() {
    world_.crash();
    world_.set_goal(kJob, goal_);
    resume();
    return settle();
  }

  JobState settle() {
    const Time limit = world_.now() + kLongestCalm;
    while (!world_.has_ended(kJob) && world_.next() < limit && !result_.violation) {
      world_.run_next();
    }
    if (!world_.has_ended(kJob)) {
      return JobState::kRunning;
    }
    // A machine that could not be ended, and of which the user was told, must still end itself.
    world_.run_until(world_.now() + (was_warned_of_survivor_ ? 30min : 0s));
    checks_.check_end();
    const JobState state = world_.engine().status(kJob, world_.now()).state;
    result_.budget_stops += state == JobState::kOverBudget ? 1 : 0;
    return state;
  }

  void check_failures() {
    bool has_one = false;
    for (const AttemptRecord& attempt : world_.journal().attempts()) {
      if (attempt.verdict == Verdict::kFailed) {
        const bool has_killed_workers = attempt.outcome.ending == Ending::kWorkerLost &&
                                        attempt.number >= kWorkersToLose &&
                                        attempt.outcome.detail.find("outlasted") == std::string::npos;
        if (!has_killed_workers) {
          note({"the job ends", "a task that can succeed has failed: " + to_text(attempt.outcome)});
        }
        has_one = true;
      }
    }
    if (!has_one) {
      note({"the job ends", "it has failed, though no task has"});
    }
  }

  void on_notice(const Notice& notice) override {
    const Job& job = scenario_.job.workload->job;
    const auto name = [&](TaskRef task) { return task_name(job.steps[task.step].name, task.position); };
    const auto requested = [&](const notice::WorkerRequested& one) {
      tell(fmt::format("{} is requested from {} as {}: {}", worker_name(one.worker), one.pool, one.type.name,
                       one.why));
    };
    const auto ready = [&](const notice::WorkerReady& one) { tell(worker_name(one.worker) + " is ready"); };
    const auto ended = [&](const notice::WorkerEnded& one) {
      result_.workers_lost += one.released ? 0 : 1;
      tell(fmt::format("{} is {}: {}", worker_name(one.worker), one.released ? "released" : "lost", one.why));
    };
    const auto started = [&](const notice::TaskStarted& one) {
      tell(name(one.task) + " starts on " + worker_name(one.worker));
    };
    const auto finished = [&](const notice::TaskFinished& one) {
      tell(name(one.task) + " ends: " + to_text(one.attempt.outcome));
    };
    const auto warning = [&](const notice::Warning& one) {
      was_warned_of_survivor_ |= one.text.find("may still be running") != std::string::npos;
      tell("warning: " + one.text);
    };
    std::visit(Overloaded{requested, ready, ended, started, finished, warning, [](const auto& /*other*/) {}},
               notice);
  }

  void introduce() {
    tell(fmt::format("policy {}; {}", scenario_.policy, goal_text()));
    for (const Pool& pool : scenario_.site.pools) {
      tell(fmt::format(
          "{}: {} to {} workers, boot {}, lease {}, walltime {}, billed by {} from its {}, at least {}",
          pool.name, pool.min, pool.max, duration_text(pool.boot), duration_text(pool.lease),
          pool.walltime ? duration_text(*pool.walltime) : "none", duration_text(pool.billing.unit),
          pool.billing.from == Billing::From::kRequest ? "request" : "start",
          duration_text(pool.billing.minimum)));
      for (const MachineType& type : pool.types) {
        tell(fmt::format("  {}: {} cpus at {} an hour", type.name, type.size.cpus,
                         money_text(type.hourly_price)));
      }
    }
    for (const Step& step : scenario_.job.workload->job.steps) {
      tell(fmt::format("{}: {} cpus, in {}", step.name, step.needs.cpus,
                       step.pools.empty() ? "any pool" : step.pools[0]));
    }
  }

  void list_machines() {
    for (const sim::Life& life : world_.hosts().lives()) {
      result_.story += fmt::format("the machine of {}: requested {}, starts {}, ended {}\n",
                                   worker_name(life.worker), clock_text(life.requested),
                                   clock_text(life.starts), life.ended ? clock_text(*life.ended) : "never");
    }
  }

  std::string goal_text() const {
    return fmt::format("deadline {}, budget {}",
                       goal_.deadline ? duration_text(goal_.deadline->time_since_epoch()) : "none",
                       goal_.budget ? money_text(*goal_.budget) : "none");
  }

  void note(const sim::Violation& violation) {
    if (!result_.violation) {
      tell("VIOLATION: " + violation.what);
      result_.violation = violation;
    }
  }

  void tell(const std::string& line) {
    result_.story += fmt::format("{:>10}  {}\n", clock_text(world_.now()), line);
  }

  Scenario scenario_;
  Dice dice_;
  sim::Simulation world_;
  sim::Checks checks_;
  Goal goal_;
  bool was_warned_of_survivor_ = false;
  TrialResult result_;
};

}  // namespace

TrialResult run_trial(std::uint64_t seed, const Twist& twist) {
  return Trial(seed, twist).run();
}

int run_trials(const Range& seeds, const Twist& twist, std::ostream& out) {
  int violations = 0;
  for (std::uint32_t index = 0; index < seeds.count; ++index) {
    const std::int64_t seed = seeds.first + index * seeds.stride;
    const TrialResult result = run_trial(seed, twist);
    if (seeds.count == 1) {
      out << result.story;
    }
    if (result.violation) {
      ++violations;
      out << fmt::format("seed {} breaks \"{}\": {}\n  replay: scripts/faults {}{}\n", seed,
                         result.violation->promise, result.violation->what, seed,
                         twist.policy ? " " + *twist.policy : "")
          << std::flush;
    }
  }
  out << count_text(seeds.count, "seed") << ", " << count_text(violations, "violation") << "\n";
  return violations;
}

}  // namespace limber::testing
