#pragma once

#include <optional>
#include <string_view>

#include "model/goal.hpp"
#include "model/job.hpp"
#include "model/site.hpp"
#include "store/journal.hpp"

// What a job is held to, from its file, the options and its earlier runs.
namespace limber::cli {

Time calendar_now();

/// The values of --deadline and --budget, which may be `none`. A length of time counts from `now`, and a
/// deadline that has passed is a problem.
Result<std::optional<Time>> read_deadline(std::string_view text, Time now);
Result<std::optional<Money>> read_budget(std::string_view text);

/// Of a job that starts `now`. The options in `settings` override the job file.
Result<Goal> goal_of(const Job& job, const store::Settings& settings, Time now);

/// The goal stays as it was `before`, but for what the `options` of `resume` say, and else for what has been
/// edited in the job file since note_file_goal() wrote to `stored`.
Result<Goal> resumed_goal(const Job& job, const store::Settings& options, const store::Settings& stored,
                          const Goal& before, Time now);
void note_file_goal(const Job& job, store::Settings& stored);

/// Gives each pool the `max` that `limber set` last gave it, unless its `max` in the site file has been
/// edited since. Returns what to tell the user.
std::vector<std::string> restore_pool_limits(Site& site, store::Settings& stored);

}  // namespace limber::cli
