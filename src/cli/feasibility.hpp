#pragma once

#include "cli/commands.hpp"
#include "model/experience.hpp"
#include "model/site.hpp"
#include "model/workload.hpp"

// Refusals of tasks that no pool can ever run.
namespace limber::cli {

/// For a rehearsal, in which no worker is started by hand.
Result<> check_can_run(const Workload& workload, StepIndex index, const Site& site,
                       const StepExperience& earlier);

/// For a run: refuses a step whose `estimate` outlasts every walltime, unless history contradicts it. History
/// alone refuses nothing, since the user could not overrule it.
Result<> check_walltimes(const Arguments& arguments, const Job& job, const Site& site);

}  // namespace limber::cli
