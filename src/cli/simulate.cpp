#include "cli/simulate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "cli/closing.hpp"
#include "cli/rehearsal.hpp"
#include "cli/resolve.hpp"
#include "cli/rounding.hpp"
#include "cli/settings.hpp"
#include "cli/text_table.hpp"
#include "cli/trace_file.hpp"
#include "cli/wording.hpp"
#include "formats/summary_json.hpp"
#include "formats/text.hpp"
#include "model/quantities.hpp"
#include "policy/policy.hpp"
#include "sim/simulate.hpp"

namespace limber::cli {
namespace {

Result<std::string> checked_policy(std::string_view name) {
  LIMBER_TRY(policy::make_policy(name));
  return std::string(name);
}

Result<std::vector<std::string>> checked_policies(std::string_view list) {
  std::vector<std::string> names;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    const auto name = checked_policy(formats::trimmed(list.substr(start, end - start)));
    LIMBER_TRY(name);
    names.push_back(*name);
    start = end + 1;
  }
  return names;
}

/// A simulation must know the truth, even where the policy does not.
Result<> check_is_known(const RehearsalInput& input) {
  const Job& job = input.workload.job;
  for (StepIndex index = 0; index < job.steps.size() && !job.graph; ++index) {
    const Step& step = job.steps[index];
    if (const auto* file = std::get_if<ItemFile>(&step.each)) {
      return fail(step.problem_at(
          "each",
          fmt::format(
              R"(the tasks of step "{}" cannot be counted: "{}" is not there yet, and no earlier run is known)",
              step.name, printable(file->path)),
          "run the job once, or put sample items there"));
    }
    if (!step.estimate && input.earlier(index).timings.empty()) {
      return fail(step.problem_at(
          "",
          fmt::format(
              R"(nothing says how long step "{}" takes: it has no estimate, and no earlier run is known)",
              step.name),
          "add a guess, like estimate: 40s, or run the job once"));
    }
  }
  return {};
}

Result<JobStatus> rehearse(const sim::Rehearsal& rehearsal, const sim::NoticeSink& watch) {
  const auto policy = policy::make_policy(rehearsal.policy);
  LIMBER_TRY(policy);
  if (const auto caution = size_caution(**policy, rehearsal.site)) {
    tell_notes({*caution});
  }
  std::string first_failure;
  auto status = sim::simulate(rehearsal, [&](Time time, const Notice& notice) {
    if (const auto* finished = std::get_if<notice::TaskFinished>(&notice);
        finished != nullptr && finished->attempt.verdict == Verdict::kFailed && first_failure.empty()) {
      first_failure = fmt::format(
          "{} at {}: {}",
          printable(rehearsal.workload->job.task_name(finished->task.step, finished->task.position)),
          duration_text(time.time_since_epoch()), to_text(finished->attempt.outcome));
    }
    watch(time, notice);
  });
  if (status && !first_failure.empty()) {
    tell_notes({fmt::format("under {}, {} failed, first {}", status->policy,
                            count_text(status->tasks().failed, "task"), first_failure)});
  }
  return status;
}

TextRow outcome_row(const JobStatus& status) {
  TextRow row{status.policy,
              std::string(state_text(status.state)),
              count_text(status.tasks().done),
              duration_text(status.elapsed),
              money_text(status.bill.cost),
              count_text(std::chrono::round<std::chrono::seconds>(status.bill.worker_time).count()),
              count_text(status.bill.peak_workers),
              count_text(status.bill.launches)};
  if (status.goal.deadline) {
    row.emplace_back(status.deadline_met == true ? "met" : "missed");
  }
  return row;
}

std::string finishing_text(const Job& job, const JobStatus& status) {
  if (status.state != JobState::kOverBudget) {
    return {};
  }
  constexpr std::string_view kWayToKnow = "`--budget none` shows what all of it costs";
  if (job.graph && job.graph->has_arrivals()) {
    return fmt::format("The jobs of a log arrive unannounced; {}.\n", kWayToKnow);
  }
  if (!status.cost_to_finish || !status.budget_to_finish) {
    return fmt::format("Not every step had been timed when the budget ran out; {}.\n", kWayToKnow);
  }
  return fmt::format("Finishing would cost about {} more, and needs a budget of {}.\n",
                     money_text(*status.cost_to_finish), money_text(shown_in_full(*status.budget_to_finish)));
}

std::string outcome_text(const sim::Rehearsal& rehearsal, const JobStatus& status,
                         const std::vector<JobStatus>& others) {
  std::string text =
      fmt::format("{}, simulated: {}", printable(status.name), count_text(status.tasks().total(), "task"));
  std::vector<TextRow> rows{
      {"policy", "state", "done", "time", "cost", "worker-seconds", "peak workers", "launches"}};
  if (const auto deadline = rehearsal.goal.deadline) {
    text += ", deadline " + duration_text(deadline->time_since_epoch());
    rows.front().emplace_back("deadline");
  }
  if (const auto budget = rehearsal.goal.budget) {
    text += ", budget " + money_text(*budget);
  }
  rows.push_back(outcome_row(status));
  for (const JobStatus& other : others) {
    rows.push_back(outcome_row(other));
  }
  return text + "\n" + text_table(rows, 2) + finishing_text(rehearsal.workload->job, status);
}

}  // namespace

Result<Exit> simulate(const Arguments& arguments) {
  const auto policy = parsed(arguments.settings, setting::kPolicy, checked_policy);
  LIMBER_TRY(policy);
  const auto rivals = parsed(arguments.settings, setting::kCompare, checked_policies);
  LIMBER_TRY(rivals);
  const auto seed = parsed(arguments.settings, setting::kSeed, [](std::string_view text) {
    return parse_count(text, 0, std::numeric_limits<std::int64_t>::max());
  });
  LIMBER_TRY(seed);
  auto input = read_rehearsal(arguments);
  LIMBER_TRY(input);
  LIMBER_TRY(check_is_known(*input));
  auto trace = TraceFile::open(arguments.trace, input->settings, false);
  LIMBER_TRY(trace);
  tell_notes(input->notes);

  sim::Rehearsal rehearsal{.workload = std::make_shared<const Workload>(std::move(input->workload)),
                           .site = std::move(input->site),
                           .policy = policy->value_or("auto"),
                           .goal = input->goal,
                           .experience = input->experience,
                           .seed = static_cast<std::uint64_t>(seed->value_or(1))};
  int warnings = 0;
  const auto status = rehearse(rehearsal, [&](Time time, const Notice& notice) {
    constexpr int kMostWarnings = 10;
    trace->write(time.time_since_epoch(), notice, rehearsal.workload->job);
    if (const auto* warning = std::get_if<notice::Warning>(&notice);
        warning != nullptr && ++warnings <= kMostWarnings) {
      tell_notes({fmt::format("at {}: {}{}", duration_text(time.time_since_epoch()), warning->text,
                              warnings == kMostWarnings ? " (later warnings are left out)" : "")});
    }
  });
  const Result<> traced = trace->flush();
  LIMBER_TRY(status);

  std::vector<JobStatus> others;
  for (const std::string& rival : rivals->value_or(std::vector<std::string>{})) {
    rehearsal.policy = rival;
    auto other = rehearse(rehearsal, [](Time, const Notice&) {});
    if (!other) {
      return fail(fmt::format("--compare {}: {}", rival, other.error().cause), other.error().fix);
    }
    others.push_back(*std::move(other));
  }
  const auto printed = print_and_exit(arguments.json ? formats::compared_json(*status, others) + "\n"
                                                     : outcome_text(rehearsal, *status, others));
  if (!traced) {
    complain(traced.error());
    return Exit::kFailed;
  }
  return printed == Exit::kDone ? exit_for(status->state) : printed;
}

}  // namespace limber::cli
