#pragma once

#include <string>
#include <string_view>

#include "model/status.hpp"

// Statuses and tasks in words.
namespace limber::cli {

/// Quoted if a shell would change it.
std::string shell_word(std::string_view text);

/// In local time: `13:30:00` on the same day as `now`, and else `2027-03-04 13:30:00`.
std::string clock_text(Time time, Time now);

/// `done`, `stopped by its budget`
std::string_view state_text(JobState state);

/// `a deadline of 13:30:00, 2h from now`, `no deadline`
std::string deadline_text(std::optional<Time> deadline, Time now);

/// `a budget of 12.50, of which 3.10 is spent`, `no budget`
std::string budget_text(std::optional<Money> budget, Money spent);

/// ` +6 cloud (now 8)`, or nothing if no pool changed.
std::string resize_text(const DecisionRecord& decision);

/// `95 done, 2 failed`, leaving out what is zero.
std::string counts_text(const TaskCounts& tasks);

/// `45/97 done, 8 running, 4 workers, cost 0.12, about 41s left`
std::string progress_text(const JobStatus& status);

/// progress_text() behind a bar, in at most `columns` characters.
std::string progress_bar(const JobStatus& status, std::size_t columns);

/// `job 7 (screening) done in 14s: 97 tasks done; 16 workers at most, 108 worker-seconds, cost 0.41`
std::string headline(const JobStatus& status);

/// The headline, and a table each of steps and pools.
std::string status_text(const JobStatus& status);

/// `dock[12] (ligands/a.pdbqt)`
std::string task_label(const std::string& step, Position position, std::string_view item);

/// The label, how it ended, and what it used.
std::string task_text(const TaskReport& task);

}  // namespace limber::cli
