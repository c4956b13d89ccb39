#include "engine/pool_views.hpp"

#include <algorithm>

#include "engine/accounts.hpp"

namespace limber::engine {

std::vector<policy::PoolView> view_pools(const Site& site, const fleet::Fleet& fleet, Time now) {
  std::vector<policy::PoolView> views;
  for (PoolIndex index = 0; index < site.pools.size(); ++index) {
    const Pool& spec = site.pools[index];
    const fleet::PoolState& state = fleet.pool(index);
    const int prospect = state.gate.prospect(now, state.count(fleet::Worker::Phase::kBooting));
    views.push_back({.spec = &spec,
                     .workers = state.active(),
                     .room = std::clamp(spec.max - state.active(), 0, prospect),
                     .is_failing = state.gate.is_tripped(),
                     .boot = state.boots.mean(),
                     .boot_deviation = state.boots.deviation(),
                     .lease_reserve = lease_reserve(spec.lease) + kTimeToWindDown,
                     .boot_reserve = fleet.boot_reserve(index)});
    for (std::size_t type = 0; type < spec.types.size(); ++type) {
      views.back().offers.push_back(state.gate.offers(type, now));
    }
  }
  return views;
}

}  // namespace limber::engine
