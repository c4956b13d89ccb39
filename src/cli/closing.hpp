#pragma once

#include "cli/commands.hpp"
#include "model/status.hpp"
#include "runtime/coordinator.hpp"

namespace limber::cli {

/// What went wrong, and the commands to type next; empty for a job that is done or running without failures.
/// `failures` are the first of its failed tasks.
std::string next_steps(const Arguments& arguments, const JobStatus& status,
                       const std::vector<TaskReport>& failures);

/// As many as next_steps() names.
TaskQuery first_failures(JobId job);

Exit exit_for(JobState state);

/// The last words of `run` and `resume`, and the summary. `printed` is what came of writing the tasks'
/// output.
Exit conclude(const Arguments& arguments, const JobStatus& status, const std::string& advice,
              const Result<>& printed);
Exit conclude_breakdown(const Arguments& arguments, const store::JobFolder& folder,
                        const runtime::JobEnding& ending);

}  // namespace limber::cli
