#pragma once

#include "fleet/fleet.hpp"
#include "model/appraisal.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// Of a job that has not started, on a site with no workers. A step whose items are still an ItemFile is
/// taken to have as many as in the earlier run.
Appraisal appraise(const Site& site, const event::JobSubmitted& job, Time now);

/// Of what is left of a job, closed or not, as if it had no deadline and no budget.
Appraisal appraise_rest(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                        JobId job, Time now);

/// What the unfinished tasks of its timed steps cost on the cheapest workers, if those were never idle.
Money least_cost_of_rest(const Site& site, const scheduling::Workflow& workflow);

}  // namespace limber::engine
