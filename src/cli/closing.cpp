#include "cli/closing.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/rounding.hpp"
#include "cli/streams.hpp"
#include "cli/wording.hpp"
#include "formats/summary_json.hpp"
#include "model/quantities.hpp"
#include "runtime/job_client.hpp"

namespace limber::cli {
namespace {

std::string budget_advice(const Arguments& arguments, const JobStatus& status) {
  const std::string resume = arguments.advice("resume", status.id);
  const Money spent = status.bill.cost;
  std::string text =
      status.goal.budget > spent
          ? "  what is left does not cover a worker's boot, a task, and its `lease` in reserve\n"
          : "";
  if (!status.cost_to_finish || !status.budget_to_finish) {
    return text + fmt::format(
                      "  finished work is kept; with no `estimate`, too little has run to tell what "
                      "finishing would cost\n"
                      "  to go on: {} --budget N{}\n",
                      resume,
                      spent > Money{}
                          ? fmt::format(", where N includes the {} that is spent", money_text(spent))
                          : "");
  }
  return text +
         fmt::format(
             "  finished work is kept; finishing would cost about {} more\n  to go on: {} --budget {}\n",
             money_text(*status.cost_to_finish), resume, money_text(shown_in_full(*status.budget_to_finish)));
}

/// Complains, unless the reader merely left early.
bool is_lost(const Result<>& printed, const std::string& kept_by) {
  if (printed || is_closed_pipe(printed.error())) {
    return false;
  }
  complain({printed.error().cause, "it is kept: " + kept_by});
  return true;
}

Result<> print_summary(const Arguments& arguments, const JobStatus& status) {
  return write_all(STDOUT_FILENO, arguments.json ? formats::summary_json(status) + "\n" : "");
}

}  // namespace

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
  if (status.state == JobState::kOverBudget) {
    text += budget_advice(arguments, status);
  } else if (tasks.waiting > 0) {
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

Exit conclude(const Arguments& arguments, const JobStatus& status, const std::string& advice,
              const Result<>& printed) {
  const bool lost_output = is_lost(printed, arguments.advice("logs", status.id));
  if (!arguments.quiet || !advice.empty()) {
    tell(fmt::format("limber: {}\n{}", headline(status), advice));
  }
  const bool lost_summary = is_lost(print_summary(arguments, status), arguments.advice("status", status.id));
  return lost_output || lost_summary ? Exit::kFailed : exit_for(status.state);
}

Exit conclude_breakdown(const Arguments& arguments, const store::JobFolder& folder,
                        const runtime::JobEnding& ending) {
  const std::string lost =
      ending.results_lost > 0
          ? fmt::format(", and {} could not be recorded", count_text(ending.results_lost, "finished task"))
          : "";
  complain({ending.breakdown->cause,
            fmt::format("the job was stopped{}. All earlier results are kept; once that is mended: {}", lost,
                        arguments.advice("resume", folder.id))});
  // Only what is on disk counts as done.
  print_summary(arguments, runtime::JobClient(folder).status().value_or(ending.status));
  return Exit::kFailed;
}

}  // namespace limber::cli
