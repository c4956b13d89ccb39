#pragma once

#include <vector>

#include "store/database.hpp"
#include "store/journal.hpp"
#include "store/schema.hpp"

namespace limber::store {

/// The steps' part of Journal::save_job(), within its transaction.
SavedSteps save_steps(Database& database, Counters& counters, JobId id, const Job& job, const Rerun& rerun);

/// The keys and names of the steps that the job has now, in their order.
std::vector<StepStatus> present_steps(Database& database, JobId id);

}  // namespace limber::store
