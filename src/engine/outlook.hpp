#pragma once

#include <set>

#include "fleet/fleet.hpp"
#include "policy/outlook.hpp"
#include "scheduling/forecast.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// What a policy is shown of the work and the fleet. `initial` are the workers of the pools' `initial`.
policy::Outlook survey(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                       const std::set<WorkerId>& initial, Time now);

/// Adds the tasks and the goal of one job.
void add_job(policy::Outlook& outlook, const scheduling::Workflow& workflow, const Bill& bill);

/// Now: the workers that are booting or ready. Later: all that the site allows, if the pools may grow.
scheduling::Capacity capacity_of(const Site& site, const fleet::Fleet& fleet, bool may_grow);

}  // namespace limber::engine
