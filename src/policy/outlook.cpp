#include "policy/outlook.hpp"

#include <algorithm>

namespace limber::policy {

bool Demand::allows(PoolIndex pool) const {
  return std::ranges::find(pools, pool) != pools.end();
}

bool Outlook::can_run(const WorkerView& worker, const Demand& demand) const {
  if (!worker.size.holds(demand.needs) || !demand.allows(worker.pool)) {
    return false;
  }
  if (worker.ends_at == kNever || worker.pool >= pools.size()) {
    return true;
  }
  // It makes way a boot time early, so that a successor is there. One with half its life left is as good as
  // new.
  const PoolView& pool = pools[worker.pool];
  const Duration needed = demand.duration.value_or(Duration{}) + pool.boot;
  return worker.ends_at - now > (pool.spec->walltime ? std::min(needed, *pool.spec->walltime / 2) : needed);
}

}  // namespace limber::policy
