#include "policy/outlook.hpp"

#include <algorithm>

namespace limber::policy {

bool Demand::allows(PoolIndex pool) const {
  return std::ranges::find(pools, pool) != pools.end();
}

}  // namespace limber::policy
