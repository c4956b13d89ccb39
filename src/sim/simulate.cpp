#include "sim/simulate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "sim/lengths.hpp"
#include "sim/simulation.hpp"

namespace limber::sim {
namespace {

constexpr JobId kRehearsed{1};

/// Only a listing takes time. If it took none, a large pool would be listed whole for each worker that ends.
constexpr Delays kNoDelays{.message = {}, .commit = {}, .provider = {}, .listed_machine = 1ms, .gather = {}};
constexpr ProviderTraits kRehearsedTraits{
    .list_every = 1h, .list_gap = 10ms, .is_never_silent = true, .starts_warm = true};

/// With no task running, beyond many boots and queue waits.
constexpr Duration kIdlePatience = 12h;
constexpr int kBootsOfPatience = 50;
constexpr int kMostCutOffs = 1'000;
constexpr Time kEndOfTime{100 * 365 * 24h};

Time last_arrival(const Job& job) {
  Time last;
  for (TaskIndex task = 0; job.graph && job.graph->has_arrivals() && task < job.graph->size(); ++task) {
    last = std::max(last, Time{job.graph->arrival(task)});
  }
  return last;
}

/// Passes notices on, and tells a job that can never end from one that is slow.
class Watchdog : public Witness {
 public:
  Watchdog(const Rehearsal& rehearsal, const Simulation& simulation, const NoticeSink& watch)
      : job_(rehearsal.workload->job),
        simulation_(simulation),
        watch_(watch),
        busy_until_(last_arrival(job_)) {
    for (const Pool& pool : rehearsal.site.pools) {
      const Duration boot = pool.boot + pool.behaviour.boot_spread + pool.behaviour.queue_wait;
      const Duration rationing = pool.launch_rate ? pool.launch_rate->per : Duration{};
      patience_ = std::max(patience_, kIdlePatience + kBootsOfPatience * boot + rationing);
    }
  }

  /// Why the simulation should not go on to its next event.
  std::optional<Problem> objection() const {
    if (hopeless_) {
      return Problem{fmt::format("the job would never end: task {} lost its worker {} times", *hopeless_,
                                 count_text(kMostCutOffs)),
                     "give it a pool whose workers live longer"};
    }
    if (simulation_.hosts().processes() == 0 && simulation_.next() > busy_until_ + patience_) {
      return Problem{"the job would never end: " + why_stuck()};
    }
    if (simulation_.next() > kEndOfTime) {
      return Problem{"the job would last more than a hundred years"};
    }
    return std::nullopt;
  }

 private:
  void on_notice(const Notice& notice) override {
    if (const auto* finished = std::get_if<notice::TaskFinished>(&notice);
        finished != nullptr && finished->attempt.verdict == Verdict::kRerun &&
        finished->attempt.number >= kMostCutOffs) {
      hopeless_ = job_.task_name(finished->task.step, finished->task.position);
    }
    if (watch_) {
      watch_(simulation_.now(), notice);
    }
  }

  void on_end(HostId /*host*/, const Attempt& /*attempt*/, const Outcome& /*outcome*/) override {
    busy_until_ = std::max(busy_until_, simulation_.now());
  }

  std::string why_stuck() const {
    const engine::Engine& engine = simulation_.engine();
    const JobStatus status = engine.status(kRehearsed, simulation_.now());
    std::string why =
        fmt::format("no worker comes for {}", count_text(status.tasks().waiting, "waiting task"));
    for (const PoolStatus& pool : status.pools) {
      if (!pool.problem.empty()) {
        why += fmt::format("; pool {}: {}", pool.name, pool.problem);
      }
    }
    for (const Pool& pool : simulation_.site().pools) {
      if (pool.max == 0) {
        why += fmt::format("; pool {}: its max is 0", pool.name);
      } else if (pool.walltime) {
        why += fmt::format("; pool {}: its walltime is {}", pool.name, duration_text(*pool.walltime));
      }
    }
    return why;
  }

  const Job& job_;
  const Simulation& simulation_;
  const NoticeSink& watch_;
  Duration patience_ = kIdlePatience;
  Time busy_until_;
  std::optional<std::string> hopeless_;
};

}  // namespace

Result<JobStatus> simulate(const Rehearsal& rehearsal, const NoticeSink& watch) {
  LIMBER_TRY(policy::make_policy(rehearsal.policy));
  Simulation simulation({.seed = rehearsal.seed, .delays = kNoDelays, .keeps_records = false});
  simulation.site() = rehearsal.site;
  for (Pool& pool : simulation.site().pools) {
    pool.traits = kRehearsedTraits;
  }
  simulation.set_policy(rehearsal.policy);
  Watchdog watchdog(rehearsal, simulation, watch);
  simulation.add_witness(watchdog);
  simulation.submit(kRehearsed,
                    {.workload = rehearsal.workload,
                     .work = true_work(rehearsal.workload, rehearsal.experience.get(), rehearsal.seed),
                     .goal = rehearsal.goal,
                     .experience = rehearsal.experience});
  simulation.start();
  while (!simulation.has_ended(kRehearsed)) {
    if (const auto objection = watchdog.objection()) {
      return fail(*objection);
    }
    simulation.run_next();
  }
  return simulation.engine().status(kRehearsed, simulation.now());
}

}  // namespace limber::sim
