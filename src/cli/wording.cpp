#include "cli/wording.hpp"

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

}  // namespace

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
                      money_text(status.bill.cost));
  if (status.time_left) {
    text += fmt::format(
        ", {} left", duration_text(std::max(std::chrono::ceil<std::chrono::seconds>(*status.time_left), 1s)));
  }
  return text;
}

std::string progress_bar(const JobStatus& status, std::size_t columns) {
  constexpr std::size_t kBrackets = 3;
  // A fixed share, so that the bar keeps its length as the text changes.
  const std::size_t width = std::clamp<std::size_t>(columns, 78, 108) - 68;
  const std::string text = progress_text(status);
  if (text.size() + width + kBrackets > columns) {
    return text.substr(0, columns);
  }
  const TaskCounts tasks = status.tasks();
  const std::size_t filled =
      width * (tasks.done + tasks.failed + tasks.skipped) / std::max<std::int64_t>(tasks.total(), 1);
  return fmt::format("[{:.<{}}] {}", std::string(filled, '#'), width, text);
}

std::string headline(const JobStatus& status) {
  std::string_view link = status.state == JobState::kDone ? "in" : "after";
  link = status.state == JobState::kRunning ? "for" : link;
  return fmt::format(
      "job {} ({}) {} {} {}: {}; {} at most, {:.1f} worker-seconds, cost {}", number(status.id),
      printable(status.name), formats::state_name(status.state), link, duration_text(status.elapsed),
      counts_text(status.tasks()), count_text(status.bill.peak_workers, "worker"),
      std::chrono::duration<double>(status.bill.worker_time).count(), money_text(status.bill.cost));
}

std::string status_text(const JobStatus& status) {
  std::string text = headline(status) + "\n" + steps_table(status);
  for (const PoolStatus& pool : status.pools) {
    text += fmt::format("pool {}: {} ready, {} booting{}\n", pool.name, pool.ready, pool.booting,
                        pool.problem.empty() ? "" : "; its last launch failed: " + pool.problem);
  }
  if (status.time_left) {
    text += fmt::format("about {} left\n", duration_text(*status.time_left));
  }
  return text;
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
