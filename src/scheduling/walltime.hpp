#pragma once

#include <optional>

#include "scheduling/slots.hpp"
#include "scheduling/workflow.hpp"

// Tasks and workers that will not last.
namespace limber::scheduling {

/// What a worker of speed 1 must have left to be given this ready task; zero if its length is unknown.
Duration life_needed(const StepRun& run, Position position);

/// For a task that no worker with room has the time for. Its length may be overestimated, so it is tried on a
/// worker that has just come, unless a pool with a longer walltime is to be waited for.
std::optional<WorkerId> worker_worth_a_try(const StepRun& run, Position position, const Need& need,
                                           const Slots& slots, Time now);

/// Whether its known end explains why a worker stops its tasks now.
bool is_expiring(const WorkerSlots& worker, Time now);
/// Whether that end is the end of its walltime, and not that its machine is taken back.
bool ends_by_walltime(const StepRun& run, const WorkerSlots& worker);
/// Whether a task that ran this long had all but the whole of the worker's walltime.
bool had_whole_walltime(const StepRun& run, const WorkerSlots& worker, Duration ran);
/// See StepRun::Outlasting::pools_left.
std::vector<PoolIndex> pools_that_outlive(const StepRun& run, const WorkerSlots& worker);

}  // namespace limber::scheduling
