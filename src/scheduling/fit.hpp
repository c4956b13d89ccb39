#pragma once

#include <vector>

#include "model/job.hpp"
#include "model/site.hpp"

// Where a step's tasks can run. Workers that were started by hand are in the pool just past the site's last.
namespace limber::scheduling {

/// The pools that the step allows, cheapest cpu first.
std::vector<PoolIndex> pools_for(const Step& step, const Site& site);

/// The memory of the largest worker that can be launched for the step; 0 if none can.
Bytes most_memory_for(const Step& step, const Site& site);

struct PoolWalltime {
  PoolIndex pool = 0;
  /// Duration::max() for none.
  Duration walltime{};
};

/// Of each pool that can launch a worker for the step.
std::vector<PoolWalltime> walltimes_for(const Step& step, const Site& site);

/// Refuses a job with a step that names an unknown pool, or fits no worker.
Result<> check_fit(const Job& job, const Site& site);

}  // namespace limber::scheduling
