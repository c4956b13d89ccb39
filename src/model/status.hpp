#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/goal.hpp"
#include "model/ids.hpp"
#include "model/records.hpp"
#include "model/units.hpp"

// What users are told about a job.
namespace limber {

/// The numbers are stored in journals.
enum class JobState {
  kRunning = 0,
  kDone = 1,
  kFailed = 2,
  kInterrupted = 3,
  kCancelled = 4,
  kOverBudget = 5
};

/// A step whose items are not yet known counts as one task.
struct TaskCounts {
  std::int64_t waiting = 0;
  std::int64_t running = 0;
  std::int64_t done = 0;
  std::int64_t failed = 0;
  std::int64_t skipped = 0;

  std::int64_t total() const { return waiting + running + done + failed + skipped; }
  TaskCounts& operator+=(const TaskCounts& other) {
    waiting += other.waiting;
    running += other.running;
    done += other.done;
    failed += other.failed;
    skipped += other.skipped;
    return *this;
  }
  bool operator==(const TaskCounts&) const = default;
};

struct StepStatus {
  StepKey key{};
  std::string name;
  TaskCounts tasks;
  /// Why its items could not be read.
  std::string problem;

  bool operator==(const StepStatus&) const = default;
};

struct PoolStatus {
  std::string name;
  int booting = 0;
  int ready = 0;
  /// Why its last launch came to nothing, until one succeeds.
  std::string problem;

  bool operator==(const PoolStatus&) const = default;
};

struct Bill {
  Money cost;
  /// Billed time, before rounding.
  Duration worker_time{};
  int peak_workers = 0;
  int launches = 0;

  bool operator==(const Bill&) const = default;
};

struct JobStatus {
  JobId id{};
  std::string name;
  JobState state = JobState::kRunning;
  std::string policy;
  std::vector<StepStatus> steps;
  Time started;
  Time as_of;
  /// Time with a coordinator, over the first run and each `resume`.
  Duration elapsed{};
  Bill bill;
  Goal goal;
  /// Whether its last task ended in time. Nothing without a deadline, or while it still may.
  std::optional<bool> deadline_met;
  /// Once its budget has stopped it, and if its durations are known: what the cheapest finish would add to
  /// the bill, and the whole budget that would allow that.
  std::optional<Money> cost_to_finish;
  std::optional<Money> budget_to_finish;

  // Known only while a coordinator runs, and not stored.
  std::optional<Duration> time_left;
  /// The whole bill, as the policy foresees it.
  std::optional<Money> expected_cost;
  std::vector<PoolStatus> pools;

  TaskCounts tasks() const {
    TaskCounts sum;
    for (const StepStatus& step : steps) {
      sum += step.tasks;
    }
    return sum;
  }
  bool operator==(const JobStatus&) const = default;
};

/// Selects tasks that have had an attempt, in the order of steps and then of items.
struct TaskQuery {
  JobId job{};
  /// Empty for every step.
  std::string step;
  std::optional<Position> position;
  bool failed_only = false;
  /// Leaves out tasks that are done and printed nothing.
  bool skip_silent = false;
  /// The first task to consider. The next page starts just past the last task of this one.
  StepIndex from_step = 0;
  Position from_position = 0;
  std::size_t limit = 1000;
};

/// A task, and its result or else its latest attempt.
struct TaskReport {
  StepIndex step_index = 0;
  std::string step;
  Position position = 0;
  /// item_text().
  std::string item;
  AttemptRecord attempt;
};

}  // namespace limber
