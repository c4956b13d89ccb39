#include "cli/goal.hpp"

#include <fmt/format.h>

#include "cli/settings.hpp"
#include "cli/wording.hpp"
#include "formats/deadline.hpp"
#include "formats/job_file.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"
#include "runtime/control_desk.hpp"

namespace limber::cli {
namespace {

bool says_none(std::string_view text) {
  return lower_case(text) == "none";
}

Result<std::optional<Time>> due_after(const Deadline& deadline, Time now) {
  const Time due = due_time(deadline, now);
  if (due > now) {
    return due;
  }
  return fail(fmt::format("{} is in the past", clock_text(due, Time{})),
              "give a later date and time, or a length of time such as 2h");
}

Result<std::optional<Time>> file_deadline(const Job& job, const store::Settings& settings, Time now) {
  if (!job.deadline) {
    return std::nullopt;
  }
  return due_after(*job.deadline, now).map_error([&](Problem problem) {
    problem.cause = "the deadline " + problem.cause;
    problem.place = formats::place_in_job_file(path_of(settings, setting::kJobFile), "deadline");
    return problem;
  });
}

std::string deadline_as_stored(const Job& job) {
  if (!job.deadline) {
    return {};
  }
  const bool is_length = std::holds_alternative<Duration>(*job.deadline);
  return fmt::format("{} {}", is_length ? "in" : "at",
                     due_time(*job.deadline, Time{}).time_since_epoch().count());
}

std::string budget_as_stored(const std::optional<Money>& budget) {
  return budget ? std::to_string(budget->millionths) : "";
}

Result<Goal> with_options(Goal goal, const store::Settings& options, Time now) {
  const auto deadline =
      parsed(options, setting::kDeadline, [&](std::string_view text) { return read_deadline(text, now); });
  LIMBER_TRY(deadline);
  const auto budget = parsed(options, setting::kBudget, read_budget);
  LIMBER_TRY(budget);
  goal.deadline = deadline->value_or(goal.deadline);
  goal.budget = budget->value_or(goal.budget);
  return goal;
}

}  // namespace

Time calendar_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Result<std::optional<Time>> read_deadline(std::string_view text, Time now) {
  if (says_none(text)) {
    return std::nullopt;
  }
  return formats::parse_deadline(text, now).and_then(
      [&](const Deadline& deadline) { return due_after(deadline, now); });
}

Result<std::optional<Money>> read_budget(std::string_view text) {
  if (says_none(text)) {
    return std::nullopt;
  }
  return parse_money(text).map([](Money budget) { return std::optional(budget); });
}

Result<Goal> goal_of(const Job& job, const store::Settings& settings, Time now) {
  Goal goal{.budget = job.budget, .prefer = job.prefer};
  if (!settings.contains(setting::kDeadline)) {
    const auto deadline = file_deadline(job, settings, now);
    LIMBER_TRY(deadline);
    goal.deadline = *deadline;
  }
  return with_options(goal, settings, now);
}

Result<Goal> resumed_goal(const Job& job, const store::Settings& options, const store::Settings& stored,
                          const Goal& before, Time now) {
  Goal goal = before;
  goal.prefer = job.prefer;
  if (!options.contains(setting::kDeadline) &&
      deadline_as_stored(job) != value_of(stored, setting::kFileDeadline).value_or("")) {
    const auto deadline = file_deadline(job, stored, now);
    LIMBER_TRY(deadline);
    goal.deadline = *deadline;
  }
  // Taking a budget out of the file does not lift one that was given in another way.
  if (const std::string had = value_of(stored, setting::kFileBudget).value_or("");
      budget_as_stored(job.budget) != had && (job.budget || budget_as_stored(before.budget) == had)) {
    goal.budget = job.budget;
  }
  return with_options(goal, options, now);
}

void note_file_goal(const Job& job, store::Settings& stored) {
  stored[setting::kFileDeadline] = deadline_as_stored(job);
  stored[setting::kFileBudget] = budget_as_stored(job.budget);
}

std::vector<std::string> restore_pool_limits(Site& site, store::Settings& stored) {
  std::vector<std::string> notes;
  for (Pool& pool : site.pools) {
    const std::string key = runtime::max_setting(pool.name);
    const std::string in_file = std::to_string(pool.max);
    if (std::exchange(stored["file-" + key], in_file) != in_file) {
      stored.erase(key);
    }
    const auto max = parse_count(value_of(stored, key.c_str()).value_or(in_file), 0, limits::kWorkersInPool);
    if (max && *max != pool.max) {
      pool.max = static_cast<int>(*max);
      pool.min = std::min(pool.min, pool.max);
      pool.initial = std::min(pool.initial, pool.max);
      notes.push_back(
          fmt::format("pool {} keeps the max of {} that `limber set` gave it", pool.name, pool.max));
    }
  }
  return notes;
}

}  // namespace limber::cli
