#include "cli/closing.hpp"

#include <fmt/format.h>

#include "cli/wording.hpp"
#include "model/quantities.hpp"

namespace limber::cli {

std::string next_steps(const Arguments& arguments, const JobStatus& status,
                       const std::vector<TaskReport>& failures) {
  const TaskCounts tasks = status.tasks();
  std::string text;
  for (const TaskReport& task : failures) {
    text += fmt::format("  failed: {}: {}\n", task_label(task.step, task.position, task.item),
                        to_text(task.attempt.outcome));
  }
  std::int64_t unnamed = tasks.failed - std::ssize(failures);
  for (const StepStatus& step : status.steps) {
    if (!step.problem.empty()) {
      text += fmt::format("  failed: step {}, whose items could not be read\n", step.name);
      --unnamed;
    }
  }
  if (unnamed > 0) {
    text += fmt::format("  and {} more: {} --failed\n", count_text(unnamed),
                        arguments.advice("status", status.id));
  }
  if (!failures.empty()) {
    text += fmt::format("  their output: {} --failed\n", arguments.advice("logs", status.id));
  }
  if (status.state == JobState::kRunning) {
    return text;
  }
  if (tasks.waiting > 0) {
    text += fmt::format("  to go on: {}\n", arguments.advice("resume", status.id));
  }
  if (tasks.failed > 0) {
    text +=
        fmt::format("  to try the failed tasks again: {} --failed\n", arguments.advice("resume", status.id));
  }
  return text;
}

TaskQuery first_failures(JobId job) {
  return {.job = job, .failed_only = true, .limit = 10};
}

Exit exit_for(JobState state) {
  if (state == JobState::kInterrupted) {
    return Exit::kInterrupted;
  }
  return state == JobState::kDone ? Exit::kDone : Exit::kFailed;
}

}  // namespace limber::cli
