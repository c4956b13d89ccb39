#pragma once

#include <set>

#include "fleet/fleet.hpp"
#include "policy/outlook.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// What a policy is shown of the work and the fleet. `initial` are the workers of the pools' `initial`.
policy::Outlook survey(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                       const std::set<WorkerId>& initial, Time now);

/// Of the workers that are booting or ready.
int active_cpus(const fleet::Fleet& fleet);

}  // namespace limber::engine
