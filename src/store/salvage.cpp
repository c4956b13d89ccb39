#include "store/salvage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "model/limits.hpp"
#include "model/quantities.hpp"
#include "store/chunks.hpp"
#include "store/listings.hpp"

namespace limber::store {
namespace {

constexpr std::int64_t kLastRowid = std::numeric_limits<std::uint32_t>::max();
/// An unreadable stretch is probed at every rowid up to this length, and from there on by strides of one part
/// in so many of the way already gone.
constexpr std::int64_t kProbes = 256;
/// With no tally, ids that were given out may have left no trace. This many are passed over.
constexpr std::uint32_t kEpochMargin = 1000;
constexpr std::uint32_t kStepMargin = limits::kSteps;

/// Visits the rows that match their checksums, each once, stepping over what cannot be read.
template <typename Row, typename Visit>
void for_each_readable(Database& database, const Visit& visit, std::int64_t first = 0,
                       std::int64_t last = kLastRowid) {
  const std::string sql = fmt::format("SELECT *, rowid FROM {} WHERE rowid BETWEEN ? AND ?", Row::kTable);
  Row row;
  const auto rowid_column = static_cast<int>(values_of(row).size()) + 1;
  for (std::int64_t skipped = 0; first <= last;) {
    try {
      Database::Cursor cursor(database, sql, std::array<Value, 2>{first, last});
      while (cursor.next()) {
        if (const auto rowid = cursor.get<std::int64_t>(rowid_column); rowid >= first && cursor.read(row)) {
          first = rowid + 1;
          skipped = 0;
          visit(row);
        }
      }
      return;
    } catch (const Damage&) {
      const std::int64_t stride = 1 + skipped / kProbes;
      first += stride;
      skipped += stride;
    }
  }
}

template <typename Row>
std::vector<Row> readable(Database& database) {
  std::vector<Row> rows;
  for_each_readable<Row>(database, [&](const Row& row) { rows.push_back(row); });
  return rows;
}

/// Copies from a damaged journal to a fresh one. A row is kept only if all that gives it its meaning is.
class Salvage {
 public:
  Salvage(Database& damaged, Database& fresh, Counters& counters)
      : damaged_(damaged), fresh_(fresh), counters_(counters) {}

  /// False if there is none.
  bool read_jobs() {
    std::map<JobId, std::vector<SettingRow>> settings;
    for_each_readable<SettingRow>(damaged_, [&](const SettingRow& row) { settings[row.job].push_back(row); });
    for (const JobRow& job : readable<JobRow>(damaged_)) {
      counters_.epoch = std::max(counters_.epoch, job.saved_in_epoch);
      if (settings[job.status.id].size() == job.setting_count) {
        jobs_[job.status.id] = job;
        for (const SettingRow& setting : settings[job.status.id]) {
          fresh_.put(setting);
        }
      }
    }
    return !jobs_.empty();
  }

  void copy_the_rest() {
    copy_steps();
    copy_listings();
    copy_attempts();
    copy_workers();
    for_each_readable<DecisionRow>(damaged_, [&](const DecisionRow& row) { fresh_.add(row); });
    recount();
    for (const auto& [id, job] : jobs_) {
      fresh_.put(job);
    }
  }

 private:
  // Parents have lower keys. A step that has lost one will start afresh, so its results are lost too; the row
  // stays for the sake of items that came from standard input.
  void copy_steps() {
    for (StepRow& step : readable<StepRow>(damaged_)) {
      counters_.last_step = std::max(counters_.last_step, number(step.key));
      if (!jobs_.contains(step.job)) {
        continue;
      }
      if (std::ranges::all_of(step.parent_keys(), [&](StepKey parent) { return listed_.contains(parent); })) {
        listed_[step.key] = {};
      }
      steps_.insert(step.key);
      fresh_.put(step);
    }
  }

  void copy_listings() {
    for (const ListingRow& row : readable<ListingRow>(damaged_)) {
      counters_.commits = std::max(counters_.commits, row.listed_in_commit);
      const std::optional<Listing> listing = steps_.contains(row.step) ? try_to_load(row) : std::nullopt;
      if (!listing) {
        continue;
      }
      store_listing(fresh_, *listing, row);
      if (const auto serials = listed_.find(row.step); serials != listed_.end()) {
        serials->second.resize(std::max<std::size_t>(serials->second.size(), row.serial_end));
        for (Position position = 0; position < row.item_count; ++position) {
          serials->second[listing->serial_at(position)] = true;
        }
      }
    }
  }

  std::optional<Listing> try_to_load(const ListingRow& row) {
    try {
      return load_listing(damaged_, row);
    } catch (const Damage&) {
      return std::nullopt;
    }
  }

  // The serial of an item whose listing is lost may be given to another item.
  bool is_listed(TaskKey task) const {
    const auto serials = listed_.find(task.step);
    return serials != listed_.end() && task.serial < serials->second.size() && serials->second[task.serial];
  }

  void copy_attempts() {
    const auto copy_result = [&](const ResultRow& row) {
      counters_.results += is_listed(row.record().task) && fresh_.add(row) ? 1 : 0;
    };
    // Step by step, since a stride that had grown over the gap between two steps would pass over the second.
    for (const auto& [step, serials] : listed_) {
      for_each_readable<ResultRow>(damaged_, copy_result, task_number(step, 0),
                                   task_number(step, std::ssize(serials) - 1));
    }
    for_each_readable<SetbackRow>(damaged_, [&](const SetbackRow& row) {
      if (is_listed(row.record().task)) {
        fresh_.add(row);
      }
    });
  }

  // A worker that outlived the damage may hold serials that now mean other tasks, so none may be taken back,
  // and no new worker may get its id.
  void copy_workers() {
    for (WorkerRow& row : readable<WorkerRow>(damaged_)) {
      WorkerRecord& worker = row.record;
      counters_.last_worker = std::max(counters_.last_worker, number(worker.id));
      if (!worker.ended) {
        const auto job = jobs_.find(worker.job);
        const Time as_of = job != jobs_.end() ? job->second.status.as_of : Time{};
        worker.ended = std::max(as_of, worker.ready.value_or(worker.requested));
        worker.why_ended = "the journal was damaged";
        worker.gone = false;
      }
      fresh_.put(row);
    }
    const JobStatus& job = jobs_.begin()->second.status;
    for (std::uint32_t id = 1; id <= counters_.last_worker; ++id) {
      fresh_.add(WorkerRow{{.id = WorkerId{id},
                            .job = job.id,
                            .pool = std::string(kManualPool),
                            .requested = job.as_of,
                            .ended = job.as_of,
                            .gone = true,
                            .why_ended = "its record was lost when the journal was damaged"}});
    }
  }

  /// So that `status` claims no result that is lost.
  void recount() {
    for (const StepRow& step : fresh_.all<StepRow>("WHERE position IS NOT NULL")) {
      const TaskCounts tasks = count_results(fresh_, step.key).value_or(TaskCounts{.waiting = 1});
      fresh_.put(StepCountsRow{.step = step.key, .tasks = tasks});
    }
    for (auto& [id, job] : jobs_) {
      job.status.state = JobState::kInterrupted;
    }
  }

  Database& damaged_;
  Database& fresh_;
  Counters& counters_;
  std::map<JobId, JobRow> jobs_;
  std::set<StepKey> steps_;
  /// For each step whose results can be kept: by serial, whether its item is still known.
  std::map<StepKey, std::vector<bool>> listed_;
};

/// The later of the journal's own counters and the tally, which may lag.
Counters latest_counters(Database& damaged, const std::optional<Counters>& tally) {
  Counters latest = tally.value_or(Counters{});
  for (const Counters& own : readable<Counters>(damaged)) {
    latest = own.commits > latest.commits ? own : latest;
  }
  return latest;
}

Problem beyond_repair(const JournalFile& file, const Damage& damage) {
  const std::optional<Counters> tally = file.tally();
  return {.cause = fmt::format("the journal {} is damaged beyond repair: {}; the record of the job and its "
                               "options is lost, and with it {}; the file is left untouched",
                               file.path().string(), damage.what(),
                               tally ? count_text(tally->results, "result") : "every result"),
          .fix = "start the job again with `limber run`"};
}

}  // namespace

Loss salvage(JournalFile& file, const Damage& damage) {
  try {
    file.open_for_salvage();
  } catch (const Damage&) {
    throw Failure(beyond_repair(file, damage));
  }
  const std::optional<Counters> tally = file.tally();
  const Counters recorded = latest_counters(file.database(), tally);
  Loss loss;
  loss.original = file.replace([&](Database& fresh, Counters& counters) {
    counters = recorded;
    counters.results = 0;
    Salvage copier(file.database(), fresh, counters);
    if (!copier.read_jobs()) {
      throw Failure(beyond_repair(file, damage));
    }
    copier.copy_the_rest();
    ++counters.commits;
    counters.epoch += tally ? 0 : kEpochMargin;
    counters.last_step += tally ? 0 : kStepMargin;
    loss.results_kept = counters.results;
  });
  if (tally) {
    loss.results_lost = std::max<std::int64_t>(recorded.results - loss.results_kept, 0);
  }
  return loss;
}

}  // namespace limber::store
