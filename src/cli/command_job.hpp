#pragma once

#include <functional>
#include <string>

#include "model/job.hpp"
#include "store/journal.hpp"

namespace limber::cli {

/// On `resume`: gives the items that the step had.
using StoredItems = std::function<Result<SharedItems>(const Step& step)>;

/// The one-step job of `run -- CMD` and `run --commands`. Notes in `settings` if its list cannot be read
/// again.
Result<Job> command_job(store::Settings& settings, const StoredItems& stored);

}  // namespace limber::cli
