#include "scheduling/walltime.hpp"

#include <algorithm>

namespace limber::scheduling {
namespace {

/// A tenth: the margin on a task's length, and the part of its life for which a worker is new.
constexpr int kMarginsInLength = 10;
/// Once a task has outlasted a new worker, only a newer one can tell more.
constexpr int kFineMarginsInLength = 100;
constexpr Duration kLeastNewness = 1s;

/// A worker's end is reckoned from a message, which may have been held up.
constexpr Duration kEndDoubt = 15s;

/// Duration::max() if it has none.
Duration walltime_of(const StepRun& run, const WorkerSlots& worker) {
  const auto listed = std::ranges::find(run.walltimes, worker.pool, &PoolWalltime::pool);
  return listed != run.walltimes.end() ? listed->walltime : worker.life;
}

bool is_new(const WorkerSlots& worker, bool must_be_newest, Time now) {
  const Duration margin = worker.life / kMarginsInLength;
  const Duration fine = std::min(std::max(worker.life / kFineMarginsInLength, kLeastNewness), margin);
  return worker.ends_at > now && worker.ends_at - now >= worker.life - (must_be_newest ? fine : margin);
}

// A longer-lived pool that has no worker may never get one, so it is waited for only so long.
bool is_worth_waiting(const StepRun& run, const WorkerSlots& worker, const Slots& slots, Time now) {
  const bool has_waited = run.passed_over_since && now - *run.passed_over_since >= worker.life / 2;
  return std::ranges::any_of(run.walltimes, [&](const PoolWalltime& other) {
    return other.walltime > walltime_of(run, worker) && (!has_waited || slots.workers_in(other.pool) > 0);
  });
}

}  // namespace

Duration life_needed(const StepRun& run, Position position) {
  const Duration length = run.times.expected(position).value_or(Duration{});
  return length + length / kMarginsInLength;
}

std::optional<WorkerId> worker_worth_a_try(const StepRun& run, Position position, const Need& need,
                                           const Slots& slots, Time now) {
  for (const PoolIndex pool : run.pools) {
    const auto id = slots.last_to_end(need, pool);
    if (!id) {
      continue;
    }
    const WorkerSlots& worker = slots.at(*id);
    if (ends_by_walltime(run, worker) && is_new(worker, run.walltimes_outlasted.contains(position), now) &&
        !is_worth_waiting(run, worker, slots, now)) {
      return id;
    }
  }
  return std::nullopt;
}

bool is_expiring(const WorkerSlots& worker, Time now) {
  return worker.ends_at != kNever &&
         worker.ends_at - now <= std::min(kEndDoubt, (worker.ends_at - worker.joined) / 2);
}

bool ends_by_walltime(const StepRun& run, const WorkerSlots& worker) {
  return worker.ends_at != kNever && walltime_of(run, worker) != Duration::max() &&
         worker.life - (worker.ends_at - worker.joined) <= kEndDoubt;
}

bool had_whole_walltime(const StepRun& run, const WorkerSlots& worker, Duration ran) {
  // The first end that it announced is not its walltime if it was adopted, or had its notice before it
  // called.
  const bool was_whole = worker.life >= walltime_of(run, worker) / 2;
  // Twice the margin, so that every try on a new worker counts.
  return was_whole && ends_by_walltime(run, worker) &&
         ran >= worker.life - 2 * (worker.life / kMarginsInLength);
}

std::vector<PoolIndex> pools_that_outlive(const StepRun& run, const WorkerSlots& worker) {
  std::vector<PoolIndex> pools = run.pools;
  bool has_longer = false;
  for (const PoolWalltime& other : run.walltimes) {
    if (other.walltime > walltime_of(run, worker)) {
      has_longer = true;
    } else {
      std::erase(pools, other.pool);
    }
  }
  return has_longer ? pools : std::vector<PoolIndex>{};
}

}  // namespace limber::scheduling
