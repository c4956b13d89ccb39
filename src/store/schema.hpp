#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/records.hpp"
#include "model/status.hpp"
#include "store/values.hpp"

// The journal's tables, one type for a row of each. schema.cpp explains the format.
namespace limber::store {

/// "LMBJ".
inline constexpr std::int64_t kApplicationId = 0x4c4d424a;
inline constexpr std::int64_t kFormatVersion = 1;
inline constexpr Bytes kPageSize = 4096;

/// The statements that create the tables.
std::string schema();

struct JobRow {
  static constexpr std::string_view kTable = "jobs";
  /// Without its steps.
  JobStatus status;
  std::size_t setting_count = 0;
  std::uint32_t saved_in_epoch = 0;

  static auto columns(auto& row) {
    auto& job = row.status;
    return std::tie(job.id, job.name, row.setting_count, row.saved_in_epoch, job.state, job.policy,
                    job.started, job.as_of, job.elapsed, job.bill.cost.millionths, job.bill.worker_time,
                    job.bill.peak_workers, job.bill.launches, job.goal.deadline, job.goal.budget,
                    job.goal.prefer, job.deadline_met, job.cost_to_finish, job.budget_to_finish);
  }
};

struct SettingRow {
  static constexpr std::string_view kTable = "settings";
  JobId job{};
  std::string name;
  Blob value;

  static auto columns(auto& row) { return std::tie(row.job, row.name, row.value); }
};

struct StepRow {
  static constexpr std::string_view kTable = "steps";
  StepKey key{};
  JobId job{};
  std::string name;
  /// None if the job no longer has it.
  std::optional<StepIndex> position;
  /// A step of this name has since started afresh.
  bool replaced = false;
  std::string parents;
  std::string definition;

  std::vector<StepKey> parent_keys() const;
  void add_parent(StepKey parent);

  static auto columns(auto& row) {
    return std::tie(row.key, row.job, row.name, row.position, row.replaced, row.parents, row.definition);
  }
};

struct StepCountsRow {
  static constexpr std::string_view kTable = "step_counts";
  StepKey step{};
  TaskCounts tasks;
  std::string problem;

  static auto columns(auto& row) {
    auto& counts = row.tasks;
    return std::tie(row.step, counts.waiting, counts.running, counts.done, counts.failed, counts.skipped,
                    row.problem);
  }
};

struct ListingRow {
  static constexpr std::string_view kTable = "listings";
  std::int64_t first_chunk = 0;
  std::int64_t chunk_count = 0;
  StepKey step{};
  std::string source;
  std::int64_t listed_in_commit = 0;
  std::size_t item_count = 0;
  /// Above every serial that the step had used by then.
  Serial serial_end = 0;

  static auto columns(auto& row) {
    return std::tie(row.first_chunk, row.chunk_count, row.step, row.source, row.listed_in_commit,
                    row.item_count, row.serial_end);
  }
};

struct ChunkRow {
  static constexpr std::string_view kTable = "chunks";
  std::int64_t id = 0;
  Blob content;

  static auto columns(auto& row) { return std::tie(row.id, row.content); }
};

/// A task's key as one number, in the same order.
constexpr std::int64_t task_number(StepKey step, std::int64_t serial) {
  return (std::int64_t{number(step)} << 32) + serial;
}

struct AttemptRow {
  std::int64_t task = 0;
  /// Without its task.
  AttemptRecord attempt;

  static AttemptRow of(const AttemptRecord& record) {
    return {.task = task_number(record.task.step, record.task.serial), .attempt = record};
  }
  Serial serial() const { return static_cast<Serial>(task); }
  AttemptRecord record() const;

  static auto columns(auto& row) {
    auto& record = row.attempt;
    auto& outcome = record.outcome;
    return std::tie(row.task, record.number, record.verdict, record.worker, record.ended, outcome.ending,
                    outcome.code, outcome.detail, outcome.usage.wall, outcome.usage.cpu,
                    outcome.usage.peak_memory, outcome.output.offset, outcome.output.stdout_size,
                    outcome.output.stderr_size, outcome.output.cut, record.raised_memory);
  }
};

struct ResultRow : AttemptRow {
  static constexpr std::string_view kTable = "results";
};

struct SetbackRow : AttemptRow {
  static constexpr std::string_view kTable = "setbacks";
};

struct WorkerRow {
  static constexpr std::string_view kTable = "workers";
  WorkerRecord record;

  static auto columns(auto& row) {
    auto& worker = row.record;
    auto& type = worker.type;
    return std::tie(worker.id, worker.job, worker.pool, worker.provider, worker.provider_id, worker.host,
                    type.name, type.size.cpus, type.size.memory, type.hourly_price.millionths,
                    type.speed_thousandths, worker.billing.from, worker.billing.unit, worker.billing.minimum,
                    worker.lease, worker.requested, worker.ready, worker.ended, worker.refused, worker.gone,
                    worker.why_requested, worker.why_ended);
  }
};

struct DecisionRow {
  static constexpr std::string_view kTable = "decisions";
  std::int64_t id = 0;
  /// Counts the job's decisions from 1.
  std::int64_t ordinal = 0;
  DecisionRecord record;

  static auto columns(auto& row) {
    auto& decision = row.record;
    return std::tie(row.id, decision.job, row.ordinal, decision.when, decision.pool, decision.change,
                    decision.size, decision.why);
  }
};

/// The only row of its table, and what the tally holds.
struct Counters {
  static constexpr std::string_view kTable = "counters";
  static constexpr std::int64_t kId = 1;
  std::int64_t id = kId;
  std::int64_t commits = 0;
  std::int64_t results = 0;
  std::uint32_t epoch = 0;
  std::uint32_t last_step = 0;
  std::uint32_t last_worker = 0;

  static auto columns(auto& row) {
    return std::tie(row.id, row.commits, row.results, row.epoch, row.last_step, row.last_worker);
  }
};

}  // namespace limber::store
