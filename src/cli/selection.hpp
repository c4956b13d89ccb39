#pragma once

#include "cli/commands.hpp"

namespace limber::cli {

/// What --failed and --task select. `--task` is `step[N]`, a step's name, or N alone in a job of one step.
Result<TaskQuery> selection(const Arguments& arguments, const JobStatus& status);

}  // namespace limber::cli
