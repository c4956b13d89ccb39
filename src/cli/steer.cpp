// `limber set` and `limber why`.

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/goal.hpp"
#include "cli/selection.hpp"
#include "cli/settings.hpp"
#include "cli/streams.hpp"
#include "cli/wording.hpp"
#include "formats/summary_json.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"
#include "runtime/job_client.hpp"

namespace limber::cli {
namespace {

Result<wire::AskChange> read_change(const Arguments& arguments) {
  const auto goal = goal_of(Job{}, arguments.settings, calendar_now());
  LIMBER_TRY(goal);
  wire::AskChange change{.sets_deadline = arguments.settings.contains(setting::kDeadline),
                         .sets_budget = arguments.settings.contains(setting::kBudget),
                         .goal = *goal};
  for (const std::string& text : arguments.max) {
    const std::size_t sign = text.rfind('=');
    if (sign == std::string::npos || sign == 0) {
      return fail(fmt::format(R"(--max: "{}" is not POOL=N)", printable(text)),
                  "write it as in --max cloud=20");
    }
    const auto max = parse_count(text.substr(sign + 1), 0, limits::kWorkersInPool);
    if (!max) {
      return fail("--max: " + max.error().cause, max.error().fix);
    }
    change.max[text.substr(0, sign)] = static_cast<int>(*max);
  }
  if (!change.sets_deadline && !change.sets_budget && change.max.empty()) {
    return fail("there is nothing to set", "give --deadline D, --budget N or --max POOL=N");
  }
  return change;
}

Problem not_running(const Arguments& arguments, const JobStatus& status) {
  Problem problem{.cause =
                      fmt::format("job {} is not running ({})", number(status.id), state_text(status.state))};
  if (status.tasks().waiting > 0) {
    problem.fix =
        fmt::format("`{}` goes on with it, takes --deadline and --budget, and rereads the site file",
                    arguments.advice("resume", status.id));
  }
  return problem;
}

std::string change_text(const wire::AskChange& change, const JobStatus& status) {
  std::vector<std::string> parts;
  if (change.sets_deadline) {
    parts.push_back(deadline_text(change.goal.deadline, status.as_of));
  }
  if (change.sets_budget) {
    parts.push_back(budget_text(change.goal.budget, status.bill.cost));
  }
  for (const auto& [pool, max] : change.max) {
    parts.push_back(fmt::format("at most {} in pool {}", count_text(max, "worker"), pool));
  }
  return fmt::format("limber: job {} now has {}\n", number(status.id), fmt::join(parts, "; "));
}

/// Changes that would read alike but for their sizes share a line.
std::vector<DecisionRecord> gathered(const std::vector<DecisionRecord>& decisions) {
  const auto is_alike = [](const DecisionRecord& one, const DecisionRecord& next) {
    return one.pool == next.pool && one.why == next.why && (one.change > 0) == (next.change > 0) &&
           std::chrono::floor<std::chrono::seconds>(one.when) ==
               std::chrono::floor<std::chrono::seconds>(next.when);
  };
  std::vector<DecisionRecord> lines;
  for (const DecisionRecord& decision : decisions) {
    if (lines.empty() || !is_alike(lines.back(), decision)) {
      lines.push_back(decision);
    } else {
      lines.back().change += decision.change;
      lines.back().size = decision.size;
    }
  }
  return lines;
}

std::string decisions_text(const std::vector<DecisionRecord>& all, Time now) {
  const std::vector<DecisionRecord> decisions = gathered(all);
  std::size_t width = 0;
  for (const DecisionRecord& decision : decisions) {
    width = std::max(width, resize_text(decision).size());
  }
  std::string text;
  for (const DecisionRecord& decision : decisions) {
    text += fmt::format("{}  {:{}}   {}\n", clock_text(decision.when, now), resize_text(decision), width,
                        decision.why);
  }
  return text;
}

/// Of a job that has no coordinator.
Result<std::string> recorded_fate(const runtime::JobClient& client, const JobStatus& status,
                                  const TaskQuery& query) {
  const auto step = std::ranges::find(status.steps, query.step, &StepStatus::name);
  const auto attempts = client.tasks(query);
  // A step that was never reached has no items to check the position against.
  if (!attempts && (step == status.steps.end() || *query.position >= step->tasks.total())) {
    return fail(attempts.error());
  }
  if (attempts && !attempts->empty()) {
    const AttemptRecord& attempt = attempts->front().attempt;
    if (attempt.verdict == Verdict::kDone) {
      return "it is done";
    }
    if (attempt.verdict == Verdict::kFailed) {
      return "it failed: " + to_text(attempt.outcome);
    }
  }
  if (step == status.steps.end() || !step->problem.empty()) {
    return "the items of its step could not be read";
  }
  if (step->tasks.waiting == 0) {
    return "it was skipped, since a task that it comes after failed";
  }
  return fmt::format("it was still waiting{} when the job was {}",
                     step->tasks.skipped > 0 ? ", or had been skipped," : "",
                     status.state == JobState::kFailed ? "halted" : state_text(status.state));
}

Result<Exit> why_task(const Arguments& arguments, const runtime::JobClient& client, const JobStatus& status) {
  auto query = selection(arguments, status);
  LIMBER_TRY(query);
  if (!query->position) {
    const auto step = std::ranges::find(status.steps, query->step, &StepStatus::name);
    if (step != status.steps.end() && step->tasks.total() > 1) {
      return fail(fmt::format("--task: step {} has {}", step->name, count_text(step->tasks.total(), "task")),
                  "name one, as in " + task_name(step->name, 0));
    }
    query->position = 0;
  }
  const auto live = client.why_waiting(query->step, *query->position);
  LIMBER_TRY(live);
  const auto why = *live ? Result<std::string>(**live) : client.status().and_then([&](const JobStatus& last) {
    return recorded_fate(client, last, *query);
  });
  LIMBER_TRY(why);
  const std::string task = task_name(query->step, *query->position);
  return print_and_exit(arguments.json ? formats::waiting_json(status.id, task, *why) + "\n"
                                       : fmt::format("{}: {}\n", task, *why));
}

}  // namespace

Result<Exit> set(const Arguments& arguments) {
  auto change = read_change(arguments);
  LIMBER_TRY(change);
  const auto folder = arguments.find_job();
  LIMBER_TRY(folder);
  change->job = folder->id;
  const runtime::JobClient client(*folder);
  const auto changed = client.change(*change);
  LIMBER_TRY(changed);
  if (!*changed) {
    const auto status = client.status();
    LIMBER_TRY(status);
    return fail(not_running(arguments, *status));
  }
  tell(change_text(*change, **changed));
  if (auto since = client.decisions()) {
    std::erase_if(*since, [&](const DecisionRecord& decision) { return decision.when <= (*changed)->as_of; });
    tell(decisions_text(*since, calendar_now()));
  }
  return print_and_exit(arguments.json ? formats::summary_json(**changed) + "\n" : "");
}

Result<Exit> why(const Arguments& arguments) {
  if (arguments.failed) {
    return cli::status(arguments);
  }
  const auto folder = arguments.find_job();
  LIMBER_TRY(folder);
  const runtime::JobClient client(*folder);
  const auto status = client.status();
  LIMBER_TRY(status);
  if (!arguments.task.empty()) {
    return why_task(arguments, client, *status);
  }
  const auto decisions = client.decisions();
  LIMBER_TRY(decisions);
  if (arguments.json) {
    return print_and_exit(formats::decisions_json(status->id, status->started, *decisions) + "\n");
  }
  if (decisions->empty()) {
    tell(fmt::format("limber: job {} has asked for no worker\n", number(status->id)));
  }
  return print_and_exit(decisions_text(*decisions, calendar_now()));
}

}  // namespace limber::cli
