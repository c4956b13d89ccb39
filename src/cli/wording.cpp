#include "cli/wording.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "formats/summary_json.hpp"
#include "model/quantities.hpp"

namespace limber::cli {
namespace {

std::string workers_text(const JobStatus& status) {
  int ready = 0;
  int booting = 0;
  for (const PoolStatus& pool : status.pools) {
    ready += pool.ready;
    booting += pool.booting;
  }
  return count_text(ready, "worker") + (booting > 0 ? fmt::format(" (+{})", booting) : "");
}

std::string steps_table(const JobStatus& status) {
  std::size_t width = 4;
  for (const StepStatus& step : status.steps) {
    width = std::max(width, step.name.size());
  }
  constexpr std::string_view kRow = "  {:{}}{:>12}{:>12}{:>9}{:>12}{:>9}{:>9}\n";
  std::string text =
      fmt::format(kRow, "step", width, "total", "waiting", "running", "done", "failed", "skipped");
  for (const StepStatus& step : status.steps) {
    const TaskCounts& tasks = step.tasks;
    text += fmt::format(kRow, step.name, width, count_text(tasks.total()), count_text(tasks.waiting),
                        count_text(tasks.running), count_text(tasks.done), count_text(tasks.failed),
                        count_text(tasks.skipped));
  }
  for (const StepStatus& step : status.steps) {
    text += step.problem.empty() ? "" : step.problem + "\n";
  }
  return text;
}

std::string rounded_up_text(Duration duration) {
  return duration_text(std::max(std::chrono::ceil<std::chrono::seconds>(duration), 1s));
}

/// `0.41`, or `0.41 of 12.50` under a budget.
std::string cost_text(const JobStatus& status) {
  return money_text(status.bill.cost) + (status.goal.budget ? " of " + money_text(*status.goal.budget) : "");
}

std::string deadline_verdict(const JobStatus& status) {
  if (!status.goal.deadline) {
    return {};
  }
  const Time due = *status.goal.deadline;
  std::string deadline = "; deadline " + clock_text(due, status.as_of);
  if (status.deadline_met.value_or(false)) {
    return deadline + " met";
  }
  // A job that has stopped short can still be resumed in time.
  if (status.as_of <= due) {
    return deadline;
  }
  const bool has_finished = status.state != JobState::kRunning && status.tasks().waiting == 0;
  return deadline + " missed" + (has_finished ? " by " + duration_text(status.as_of - due) : "");
}

std::string outlook_text(const JobStatus& status) {
  std::vector<std::string> parts;
  if (status.time_left) {
    parts.push_back(fmt::format("about {} left", duration_text(*status.time_left)));
  }
  if (status.state == JobState::kRunning && status.goal.deadline && *status.goal.deadline > status.as_of) {
    const Duration allowed = *status.goal.deadline - status.as_of;
    parts.push_back(rounded_up_text(allowed) + " until the deadline" +
                    (status.time_left > allowed ? ", which it is expected to miss" : ""));
  }
  if (status.expected_cost > Money{}) {
    parts.push_back(fmt::format("expected to cost {} in all", money_text(*status.expected_cost)));
  }
  return parts.empty() ? "" : fmt::format("{}\n", fmt::join(parts, "; "));
}

}  // namespace

std::string clock_text(Time time, Time now) {
  const auto local = [](Time instant) {
    return fmt::localtime(std::chrono::floor<std::chrono::seconds>(instant).time_since_epoch().count());
  };
  const std::tm then = local(time);
  const std::tm today = local(now);
  return then.tm_year == today.tm_year && then.tm_yday == today.tm_yday
             ? fmt::format("{:%H:%M:%S}", then)
             : fmt::format("{:%Y-%m-%d %H:%M:%S}", then);
}

std::string_view state_text(JobState state) {
  return state == JobState::kOverBudget ? "stopped by its budget" : formats::state_name(state);
}

std::string deadline_text(std::optional<Time> deadline, Time now) {
  if (!deadline) {
    return "no deadline";
  }
  return fmt::format("a deadline of {}, {}", clock_text(*deadline, now),
                     *deadline > now ? rounded_up_text(*deadline - now) + " from now"
                                     : fmt::format("which passed {} ago", rounded_up_text(now - *deadline)));
}

std::string budget_text(std::optional<Money> budget, Money spent) {
  if (!budget) {
    return "no budget";
  }
  std::string text = "a budget of " + money_text(*budget);
  if (spent == Money{}) {
    return text;
  }
  return spent > *budget ? fmt::format("{}, but {} is already spent", text, money_text(spent))
                         : fmt::format("{}, of which {} is spent", text, money_text(spent));
}

std::string resize_text(const DecisionRecord& decision) {
  if (decision.pool.empty()) {
    return {};
  }
  return decision.change == 0
             ? fmt::format("    {} (at {})", decision.pool, decision.size)
             : fmt::format("{:+3} {} (now {})", decision.change, decision.pool, decision.size);
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:=+@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  std::string quoted = "'";
  for (const char letter : text) {
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return quoted + "'";
}

std::string counts_text(const TaskCounts& tasks) {
  std::string text = count_text(tasks.done, "task") + " done";
  for (const auto& [count, state] : {std::pair{tasks.failed, "failed"},
                                     {tasks.skipped, "skipped"},
                                     {tasks.running, "running"},
                                     {tasks.waiting, "waiting"}}) {
    text += count > 0 ? fmt::format(", {} {}", count_text(count), state) : "";
  }
  return text;
}

std::string progress_text(const JobStatus& status) {
  const TaskCounts tasks = status.tasks();
  std::string text = fmt::format("{}/{} done", count_text(tasks.done), count_text(tasks.total()));
  if (tasks.failed > 0) {
    text += fmt::format(", {} failed", count_text(tasks.failed));
  }
  text += fmt::format(", {} running, {}, cost {}", count_text(tasks.running), workers_text(status),
                      cost_text(status));
  if (status.time_left) {
    text += fmt::format(", {} left", rounded_up_text(*status.time_left));
  }
  if (const auto due = status.goal.deadline) {
    text += *due > status.as_of ? ", due in " + rounded_up_text(*due - status.as_of) : ", overdue";
  }
  if (status.expected_cost > Money{}) {
    text += fmt::format(", about {} in all", money_text(*status.expected_cost));
  }
  return text;
}

std::string progress_bar(const JobStatus& status, std::size_t columns) {
  constexpr std::size_t kBrackets = 3;
  // A fixed share, so that the bar keeps its length as the text changes.
  const std::size_t width = std::clamp<std::size_t>(columns, 78, 108) - 68;
  std::string text = progress_text(status);
  if (text.size() + width + kBrackets > columns) {
    JobStatus brief = status;
    brief.expected_cost.reset();
    text = progress_text(brief);
  }
  if (text.size() + width + kBrackets > columns) {
    return text.size() > columns ? text.substr(0, std::min(text.rfind(", ", columns), columns)) : text;
  }
  const TaskCounts tasks = status.tasks();
  const std::size_t filled =
      width * (tasks.done + tasks.failed + tasks.skipped) / std::max<std::int64_t>(tasks.total(), 1);
  return fmt::format("[{:.<{}}] {}", std::string(filled, '#'), width, text);
}

std::string headline(const JobStatus& status) {
  std::string_view link = status.state == JobState::kDone ? "in" : "after";
  link = status.state == JobState::kRunning ? "for" : link;
  return fmt::format("job {} ({}) {} {} {}: {}; {} at most, {:.1f} worker-seconds, cost {}{}",
                     number(status.id), printable(status.name), state_text(status.state), link,
                     duration_text(status.elapsed), counts_text(status.tasks()),
                     count_text(status.bill.peak_workers, "worker"),
                     std::chrono::duration<double>(status.bill.worker_time).count(), cost_text(status),
                     deadline_verdict(status));
}

std::string status_text(const JobStatus& status) {
  std::string text = headline(status) + "\n" + steps_table(status);
  for (const PoolStatus& pool : status.pools) {
    text += fmt::format("pool {}: {} ready, {} booting{}\n", pool.name, pool.ready, pool.booting,
                        pool.problem.empty() ? "" : "; its last launch failed: " + pool.problem);
  }
  return text + outlook_text(status);
}

std::string task_label(const std::string& step, Position position, std::string_view item) {
  return task_name(step, position) + (item.empty() ? "" : fmt::format(" ({})", printable(item, 60)));
}

std::string task_text(const TaskReport& task) {
  const Outcome& outcome = task.attempt.outcome;
  std::string ending = "done";
  if (!outcome.ok()) {
    ending = fmt::format("{}: {}", task.attempt.verdict == Verdict::kFailed ? "failed" : "to run again",
                         to_text(outcome));
  }
  return fmt::format("{} {}; attempt {} on {} took {}, {} of CPU and {} of memory",
                     task_label(task.step, task.position, task.item), ending, task.attempt.number,
                     worker_name(task.attempt.worker), duration_text(outcome.usage.wall),
                     duration_text(outcome.usage.cpu), size_text(outcome.usage.peak_memory));
}

}  // namespace limber::cli
