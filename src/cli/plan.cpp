#include "cli/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/plan_text.hpp"
#include "cli/rehearsal.hpp"
#include "cli/settings.hpp"
#include "cli/wording.hpp"
#include "engine/appraisal.hpp"

namespace limber::cli {
namespace {

event::JobSubmitted as_submitted(const RehearsalInput& input) {
  event::JobSubmitted submitted{.id = JobId{1},
                                .job = std::make_shared<const Job>(input.workload.job),
                                .goal = input.goal,
                                .experience = input.experience};
  for (std::uint32_t key = 1; key <= submitted.job->steps.size(); ++key) {
    submitted.keys.push_back(StepKey{key});
  }
  return submitted;
}

/// What is lacking, and what to do about it.
std::string ignorance_text(const RehearsalInput& input, const Appraisal& appraisal) {
  const Job& job = input.workload.job;
  std::vector<std::string> untimed;
  std::vector<std::string> uncounted;
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    const Step& step = job.steps[index];
    if (std::holds_alternative<ItemFile>(step.each)) {
      uncounted.push_back(step.name);
    }
    if (!step.estimate && input.earlier(index).timings.empty() &&
        std::ranges::find(untimed, step.name) == untimed.end()) {
      untimed.push_back(step.name);
    }
  }
  std::string text = fmt::format("{}: there is nothing to base a plan on.\n", printable(job.name));
  if (!untimed.empty()) {
    text += fmt::format("  Nothing says how long the tasks of {} take.\n", steps_text(untimed));
    text +=
        job.graph
            ? fmt::format(
                  "  Give an earlier run with --earlier FILE. To plan a repeat of this one: --earlier {}\n",
                  shell_word(input.settings.at(setting::kJobFile)))
            : "  Add a guess to each step, like `estimate: 40s`, or run the job once.\n";
  }
  if (!uncounted.empty()) {
    text += fmt::format(
        "  The items of {} are not there yet, so they cannot be counted.\n"
        "  Run the job once, or put sample items there.\n",
        steps_text(uncounted));
  }
  if (!appraisal.unserved_steps.empty()) {
    text += fmt::format("  No pool can start a worker for {}. See `max` and `cpus` in the site file.\n",
                        steps_text(appraisal.unserved_steps));
  }
  return text;
}

}  // namespace

Result<Exit> plan(const Arguments& arguments) {
  const auto input = read_rehearsal(arguments);
  LIMBER_TRY(input);
  const Job& job = input->workload.job;
  if (job.graph && job.graph->has_arrivals()) {
    return fail("the jobs of a batch log arrive unannounced, so there is no plan for them beforehand",
                "use `limber simulate`");
  }
  tell_notes(input->notes);
  formats::PlanReport report{.name = job.name,
                             .budget = input->goal.budget,
                             .appraisal = engine::appraise(input->site, as_submitted(*input), Time{})};
  if (input->goal.deadline) {
    report.deadline = input->goal.deadline->time_since_epoch();
  }
  if (arguments.json) {
    return print_and_exit(formats::plan_json(report) + "\n");
  }
  return print_and_exit(report.appraisal.is_known() ? plan_text(report)
                                                    : ignorance_text(*input, report.appraisal));
}

}  // namespace limber::cli
