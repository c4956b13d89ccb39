#include "store/schema.hpp"

#include <fmt/core.h>

#include <sstream>

// The journal's format, version 1. Every later release must open it; one that changes it raises
// kFormatVersion.
//
// It holds what is known, not events to be replayed, so reading it does not depend on how the engine decides.
// Times are microseconds since 1970 (`_at`), durations are microseconds (`_us`), and enumerations have the
// numbers in model/. `billed_from` is 0 for the request and 1 for the start, and `prefer` is 0
// for performance and 1 for cost.
//
// SQLite checks the shape of its trees but not their content, and a result that is overwritten with zeros
// would read as "done, exit status 0". So each row ends in `crc`: the CRC-32 of the table's name and then of
// each other column, as `n` for NULL, `i` and the integer, or `t` (text) or `b` (blob), the length and the
// bytes. Integers and lengths take eight bytes, least significant first.
//
// Every table has a rowid, so its rows lie only in leaves and a repair can step over a leaf that is lost. The
// schema fits in the first page, and the tables stand in the order in which `resume` needs them, so that a
// file which is cut short loses the least.
//
// jobs, settings  A job as last committed, and the options that it was asked for with.
// steps           One row for each definition that a step has had. `definition` is definition_text(), and
//                 `parents` has their keys with spaces between.
// listings        Each distinct list of items that a step has had, so that an item which is removed and
//                 put back is still known. The one that was listed in the latest commit is the present one.
// chunks          A listing's bytes, in pieces with consecutive ids; chunks.cpp has the layout. A row
//                 for each item would take seconds to write, and the first task would wait for it.
// results         The attempt that settled a task. `task` is the step's key times 2^32 plus the serial, and
//                 as the primary key it allows only one. A task that has not run has no row anywhere.
// setbacks        Every other attempt.
// workers         Written before the launch, with the prices of that moment.
// step_counts     What `status` shows. It changes with every commit, so it is kept apart from the definition.
// counters        Changes with every commit, and is then copied to the tally; see tally.hpp.
// decisions       The latest of each job, for `why`.
namespace limber::store {
namespace {

constexpr std::string_view kAttemptColumns = R"(attempt INT, verdict INT, worker INT, ended_at INT,
  ending INT, code INT, detail TEXT, wall_us INT, cpu_us INT, peak_memory_bytes INT, output_offset INT,
  stdout_bytes INT, stderr_bytes INT, output_cut INT, raised_memory_bytes INT)";

constexpr std::string_view kSchema = R"(
PRAGMA application_id = {application_id};
PRAGMA user_version = {version};
CREATE TABLE jobs (id INTEGER PRIMARY KEY, name TEXT, setting_count INT, saved_in_epoch INT, state INT,
  policy TEXT, started_at INT, updated_at INT, elapsed_us INT, cost_millionths INT, worker_time_us INT,
  peak_workers INT, launches INT, deadline_at INT, budget_millionths INT, prefer INT, deadline_met INT,
  cost_to_finish_millionths INT, budget_to_finish_millionths INT, crc INT);
CREATE TABLE settings (job INT, name TEXT, value BLOB, crc INT);
CREATE TABLE steps (id INTEGER PRIMARY KEY, job INT, name TEXT, position INT, replaced INT, parents TEXT,
  definition TEXT, crc INT);
CREATE TABLE listings (first_chunk INTEGER PRIMARY KEY, chunk_count INT, step INT, source TEXT,
  listed_in_commit INT, item_count INT, serial_end INT, crc INT);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, content BLOB, crc INT);
CREATE TABLE results (task INTEGER PRIMARY KEY, {attempt}, crc INT);
CREATE TABLE workers (id INTEGER PRIMARY KEY, job INT, pool TEXT, provider TEXT, provider_id TEXT, host TEXT,
  type TEXT, cpus INT, memory_bytes INT, hourly_price_millionths INT, speed_thousandths INT, billed_from INT,
  billing_unit_us INT, min_billed_us INT, lease_us INT, requested_at INT, ready_at INT, ended_at INT,
  refused INT, gone INT, why_requested TEXT, why_ended TEXT, crc INT);
CREATE TABLE setbacks (task INT, {attempt}, crc INT, UNIQUE (task, attempt));
CREATE TABLE step_counts (step INTEGER PRIMARY KEY, waiting INT, running INT, done INT, failed INT,
  skipped INT, problem TEXT, crc INT);
CREATE TABLE counters (id INTEGER PRIMARY KEY, commits INT, results INT, epoch INT, last_step INT,
  last_worker INT, crc INT);
CREATE TABLE decisions (id INTEGER PRIMARY KEY, job INT, ordinal INT, made_at INT, pool TEXT, change INT,
  size INT, why TEXT, crc INT, UNIQUE (job, ordinal));
CREATE INDEX settings_by_job ON settings (job);
CREATE INDEX steps_by_job ON steps (job);
CREATE INDEX listings_by_step ON listings (step);
)";

}  // namespace

std::string schema() {
  return fmt::format(kSchema, fmt::arg("application_id", kApplicationId), fmt::arg("version", kFormatVersion),
                     fmt::arg("attempt", kAttemptColumns));
}

std::vector<StepKey> StepRow::parent_keys() const {
  std::vector<StepKey> keys;
  std::istringstream words(parents);
  for (std::uint32_t parent = 0; words >> parent;) {
    keys.push_back(StepKey{parent});
  }
  return keys;
}

void StepRow::add_parent(StepKey parent) {
  parents += fmt::format("{}{}", parents.empty() ? "" : " ", number(parent));
}

AttemptRecord AttemptRow::record() const {
  AttemptRecord whole = attempt;
  whole.task = {.step = static_cast<StepKey>(task >> 32), .serial = serial()};
  return whole;
}

}  // namespace limber::store
