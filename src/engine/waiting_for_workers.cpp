#include "engine/waiting_for_workers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "scheduling/walltime.hpp"

namespace limber::engine {
namespace {

/// A ready task, against the workers that it could have.
class Shortage {
 public:
  Shortage(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet, TaskRef task,
           Time now)
      : site_(site),
        slots_(scheduler.slots()),
        fleet_(fleet),
        workflow_(scheduler.workflows().at(task.job)),
        run_(workflow_.step(task.step)),
        task_(task),
        needs_{workflow_.job().steps[task.step].needs.cpus, run_.tasks->wants_of(task.position).memory},
        now_(now) {}

  std::string text() const {
    std::vector<std::string> parts{about_ready_workers()};
    if (const std::int64_t ahead = tasks_ahead(); ahead > 0) {
      parts.push_back(fmt::format("{} {} ahead of it", count_text(ahead, "task"), ahead == 1 ? "is" : "are"));
    }
    for (const PoolIndex pool : run_.pools) {
      if (pool != fleet_.manual_pool() && can_launch_for_it(pool)) {
        add_about_pool(pool, parts);
      }
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

 private:
  bool may_use(PoolIndex pool) const { return std::ranges::find(run_.pools, pool) != run_.pools.end(); }

  bool can_launch_for_it(PoolIndex pool) const {
    return std::ranges::any_of(site_.pools[pool].types,
                               [this](const MachineType& type) { return type.size.holds(needs_); });
  }

  std::string needs_text() const {
    return count_text(needs_.cpus, "cpu") +
           (needs_.memory > 0 ? " and " + size_text(needs_.memory) + " of memory" : "");
  }

  std::string about_ready_workers() const {
    std::int64_t ready = 0;
    std::int64_t large_enough = 0;
    bool one_rests = false;
    for (const auto& [id, worker] : slots_.workers()) {
      if (worker.is_open && may_use(worker.pool)) {
        ++ready;
        large_enough += worker.size.holds(needs_) ? 1 : 0;
        one_rests = one_rests || (worker.is_resting && worker.free.holds(needs_));
      }
    }
    if (ready == 0) {
      const bool is_manual_only = run_.pools == std::vector{fleet_.manual_pool()};
      return is_manual_only ? "it waits for a worker to be started by hand" : "no worker is ready for it";
    }
    if (large_enough == 0) {
      return "no worker is big enough: it needs " + needs_text();
    }
    if (slots_.fullest_that_holds({.resources = needs_}, run_.pools, now_)) {
      return about_free_worker();
    }
    if (one_rests) {
      return "the workers with room for it are being left to empty, so that they can be released";
    }
    return large_enough == 1
               ? "the one worker that could run it is busy"
               : fmt::format("all {} that could run it are busy", count_text(large_enough, "worker"));
  }

  std::string about_free_worker() const {
    scheduling::Need need{.resources = needs_, .length = scheduling::life_needed(run_, task_.position)};
    if (!slots_.fullest_that_holds(need, run_.pools, now_)) {
      return fmt::format("it should take about {}, and no worker with room has enough walltime left",
                         duration_text(run_.times.expected(task_.position).value()));
    }
    need.is_suspect = run_.tasks->wants_of(task_.position).is_suspect;
    if (!slots_.fullest_that_holds(need, run_.pools, now_)) {
      return "it has lost several workers, and is kept apart from other tasks that have";
    }
    return "a worker has room for it, and it is about to be placed";
  }

  std::int64_t tasks_ahead() const {
    const scheduling::Turn own = workflow_.turn_of(task_.step, task_.position);
    std::int64_t ahead = 0;
    for (const auto& [rank, step] : workflow_.ready_steps()) {
      const scheduling::TaskTable& tasks = workflow_.tasks(step);
      for (Position position = tasks.first_unsettled(); position < tasks.size(); ++position) {
        const scheduling::Turn turn = workflow_.turn_of(step, position);
        const bool is_before = turn < own || (turn == own && position < task_.position);
        ahead += is_before && tasks.state(position) == scheduling::TaskState::kReady ? 1 : 0;
      }
    }
    return ahead;
  }

  void add_about_pool(PoolIndex index, std::vector<std::string>& parts) const {
    const Pool& pool = site_.pools[index];
    const fleet::PoolState& state = fleet_.pool(index);
    std::int64_t booting = 0;
    std::int64_t queued = 0;
    Time first_due = kNever;
    for (const auto& [id, worker] : fleet_.workers()) {
      if (worker.pool == index && worker.phase == fleet::Worker::Phase::kBooting &&
          worker.record.type.size.holds(needs_)) {
        ++booting;
        queued += worker.is_queued ? 1 : 0;
        first_due = std::min(first_due, worker.record.requested + state.boots.mean());
      }
    }
    if (booting > 0 && queued == booting) {
      parts.push_back(fmt::format(R"(pool "{}" has {} in its provider's queue)", pool.name,
                                  count_text(queued, "worker")));
    } else if (booting > 0) {
      parts.push_back(fmt::format(R"(pool "{}" has {} booting, {}{})", pool.name,
                                  count_text(booting, "worker"), booting > 1 ? "the first " : "",
                                  first_due > now_ ? "expected in " + duration_text(first_due - now_)
                                                   : "overdue by " + duration_text(now_ - first_due)));
    }
    if (!state.gate.problem().empty()) {
      parts.push_back(fmt::format(R"(pool "{}" gives no more workers: {})", pool.name, state.gate.problem()));
    } else if (state.held() >= pool.max) {
      parts.push_back(fmt::format(R"(pool "{}" is at its `max` of {})", pool.name, pool.max));
    } else if (booting == 0) {
      parts.push_back(fmt::format(R"(no {} being asked of pool "{}" just now)",
                                  state.held() > 0 ? "more workers are" : "worker is", pool.name));
    }
  }

  const Site& site_;
  const scheduling::Slots& slots_;
  const fleet::Fleet& fleet_;
  const scheduling::Workflow& workflow_;
  const scheduling::StepRun& run_;
  TaskRef task_;
  Resources needs_;
  Time now_;
};

}  // namespace

std::string why_no_worker(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                          TaskRef task, Time now) {
  if (fleet.is_recovering()) {
    return "it waits until the workers from before the restart have said what they run";
  }
  return Shortage(site, scheduler, fleet, task, now).text();
}

}  // namespace limber::engine
