#pragma once

#include <vector>

#include "fleet/fleet.hpp"
#include "policy/outlook.hpp"

namespace limber::engine {

/// What a policy is shown of each of the site's pools.
std::vector<policy::PoolView> view_pools(const Site& site, const fleet::Fleet& fleet, Time now);

}  // namespace limber::engine
