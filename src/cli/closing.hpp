#pragma once

#include "cli/commands.hpp"
#include "model/status.hpp"

namespace limber::cli {

/// What went wrong, and the commands to type next; empty for a job that is done or running without failures.
/// `failures` are the first of its failed tasks.
std::string next_steps(const Arguments& arguments, const JobStatus& status,
                       const std::vector<TaskReport>& failures);

/// As many as next_steps() names.
TaskQuery first_failures(JobId job);

Exit exit_for(JobState state);

}  // namespace limber::cli
