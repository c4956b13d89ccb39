#include "store/journal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "model/quantities.hpp"
#include "store/chunks.hpp"
#include "store/journal_file.hpp"
#include "store/listings.hpp"
#include "store/salvage.hpp"
#include "store/steps.hpp"
#include "store/task_pages.hpp"

namespace limber::store {
namespace {

/// Turns what `action` throws into a Problem.
template <typename Action>
auto guarded(JournalFile& file, const Action& action) -> Result<std::invoke_result_t<Action>> {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Action>>) {
      action();
      return {};
    } else {
      return action();
    }
  } catch (const Damage& damage) {
    return fail(file.report(damage));
  } catch (const Failure& failure) {
    return fail(failure.problem());
  }
}

JobRow job_row(JournalFile& file, JobId id) {
  std::optional<JobRow> row = file.database().find<JobRow>(id);
  if (!row) {
    throw Failure({.cause = fmt::format("the journal {} has no job {}", file.path().string(), number(id)),
                   .fix = "start the job again with `limber run`"});
  }
  return *std::move(row);
}

void save_record(Database& database, Counters& counters, const AttemptRecord& attempt) {
  if (attempt.verdict == Verdict::kDone || attempt.verdict == Verdict::kFailed) {
    counters.results += database.add(ResultRow{AttemptRow::of(attempt)}) ? 1 : 0;
  } else {
    database.add(SetbackRow{AttemptRow::of(attempt)});
  }
}

void save_record(Database& database, Counters& counters, const WorkerRecord& worker) {
  database.put(WorkerRow{worker});
  counters.last_worker = std::max(counters.last_worker, number(worker.id));
}

void save_record(Database& database, Counters& /*counters*/, const DecisionRecord& decision) {
  const Value job = to_value(decision.job);
  DecisionRow row{.id = database.scalar("SELECT max(id) FROM decisions") + 1,
                  .ordinal = database.scalar("SELECT max(ordinal) FROM decisions WHERE job = ?", {job}) + 1,
                  .record = decision};
  row.record.why.resize(std::min(decision.why.size(), Journal::kLongestReason));
  database.put(row);
  database.run("DELETE FROM decisions WHERE job = ? AND ordinal <= ?",
               {job, row.ordinal - Journal::kMostDecisions});
}

}  // namespace

struct Journal::State {
  State(const std::filesystem::path& path, JournalFile::Expect expect) : file(path, expect) {}

  static Result<std::unique_ptr<State>> lock(const std::filesystem::path& path, JournalFile::Expect expect) {
    try {
      return std::make_unique<State>(path, expect);
    } catch (const Failure& failure) {
      return fail(failure.problem());
    }
  }

  /// Copying a long listing from the log into the database takes as long as writing it did, so that is put
  /// off until its tasks are under way.
  void set_checkpointing(bool on) {
    if (std::exchange(is_checkpointing, on) != on) {
      file.database().execute(on ? "PRAGMA wal_autocheckpoint = 1000" : "PRAGMA wal_autocheckpoint = 0");
    }
  }

  void save_status(const JobStatus& status) {
    JobRow row = job_row(file, status.id);
    row.status = status;
    file.database().put(row);
    for (const StepStatus& step : status.steps) {
      if (StepStatus& known = saved_steps[step.key]; known != step) {
        file.database().put(StepCountsRow{.step = step.key, .tasks = step.tasks, .problem = step.problem});
        known = step;
      }
    }
  }

  JournalFile file;
  bool is_checkpointing = true;
  TaskPages pages;
  /// As committed, so that a step whose counts have not changed is not written again.
  std::map<StepKey, StepStatus> saved_steps;
};

Journal::Journal(std::unique_ptr<State> state) : state_(std::move(state)) {}
Journal::Journal(Journal&& other) noexcept = default;
Journal& Journal::operator=(Journal&& other) noexcept = default;
Journal::~Journal() = default;

Result<Journal> Journal::create(const std::filesystem::path& file) {
  auto state = State::lock(file, JournalFile::Expect::kAbsent);
  LIMBER_TRY(state);
  JournalFile& locked = (*state)->file;
  LIMBER_TRY(guarded(locked, [&] { locked.create(); }));
  return Journal(std::move(*state));
}

Result<Journal> Journal::open(const std::filesystem::path& file) {
  auto state = State::lock(file, JournalFile::Expect::kPresent);
  LIMBER_TRY(state);
  JournalFile& locked = (*state)->file;
  LIMBER_TRY(guarded(locked, [&] { locked.open(JournalFile::Check::kQuick); }));
  return Journal(std::move(*state));
}

Result<std::optional<Loss>> Journal::repair(const std::filesystem::path& file) {
  auto state = State::lock(file, JournalFile::Expect::kPresent);
  LIMBER_TRY(state);
  JournalFile& locked = (*state)->file;
  return guarded(locked, [&]() -> std::optional<Loss> {
    try {
      locked.open(JournalFile::Check::kFull);
      return std::nullopt;
    } catch (const Damage& damage) {
      return salvage(locked, damage);
    }
  });
}

Result<std::uint32_t> Journal::begin_epoch() {
  return guarded(state_->file, [&] {
    std::uint32_t epoch = 0;
    state_->file.write([&](Database&, Counters& counters) { epoch = ++counters.epoch; });
    return epoch;
  });
}

Result<SavedSteps> Journal::save_job(JobId id, const Job& job, const Settings& settings, const Rerun& rerun,
                                     Time now, const Goal& goal) {
  SavedSteps saved;
  const auto save = [&](Database& database, Counters& counters) {
    JobRow row =
        database.find<JobRow>(id).value_or(JobRow{.status = {.id = id, .started = now, .as_of = now}});
    row.status.name = job.name;
    row.status.goal = goal;
    row.setting_count = settings.size();
    row.saved_in_epoch = counters.epoch;
    database.put(row);
    database.run("DELETE FROM settings WHERE job = ?", {to_value(id)});
    for (const auto& [name, value] : settings) {
      database.put(SettingRow{.job = id, .name = name, .value = {value}});
    }
    saved = save_steps(database, counters, id, job, rerun);
  };
  state_->pages.on_job_saved(id);
  LIMBER_TRY(guarded(state_->file, [&] { state_->file.write(save); }));
  return saved;
}

Result<Settings> Journal::settings(JobId id) {
  return guarded(state_->file, [&] {
    Settings found;
    state_->file.database().for_each<SettingRow>(
        "WHERE job = ?", {to_value(id)}, [&](const SettingRow& row) { found[row.name] = row.value.bytes; });
    if (found.size() != job_row(state_->file, id).setting_count) {
      throw Damage("some of the job's options are missing");
    }
    return found;
  });
}

Result<> Journal::amend_settings(JobId id, const Settings& changes) {
  const auto amend = [&](Database& database, Counters& /*counters*/) {
    for (const auto& [name, value] : changes) {
      database.run("DELETE FROM settings WHERE job = ? AND name = ?", {to_value(id), to_value(name)});
      database.put(SettingRow{.job = id, .name = name, .value = {value}});
    }
    JobRow row = job_row(state_->file, id);
    row.setting_count =
        database.scalar<std::size_t>("SELECT count(*) FROM settings WHERE job = ?", {to_value(id)});
    database.put(row);
  };
  return guarded(state_->file, [&] { state_->file.write(amend); });
}

Result<Listing> Journal::list_items(StepKey step, const SharedItems& items, const std::string& source) {
  return guarded(state_->file, [&] {
    Database& database = state_->file.database();
    const std::vector<ListingRow> earlier = listings_of(database, step);
    Listing listing;
    ListingRow row;
    std::tie(listing, row) = match_listing(database, step, earlier, items, source);
    add_progress(database, step, listing);
    if (earlier.empty() || row.first_chunk != earlier.front().first_chunk) {
      state_->set_checkpointing(false);
      state_->file.write([&](Database&, const Counters& counters) {
        row.listed_in_commit = counters.commits;
        if (row.chunk_count == 0) {
          store_listing(database, listing, row);
        } else {
          database.put(row);
        }
      });
    }
    state_->pages.on_listed(step, listing);
    return listing;
  });
}

Result<SharedItems> Journal::earlier_items(JobId id, const std::string& step, const std::string& source) {
  return guarded(state_->file, [&] {
    Database& database = state_->file.database();
    const std::vector<ListingRow> rows = database.all<ListingRow>(
        "WHERE step IN (SELECT id FROM steps WHERE job = ? AND name = ?) AND source = ? "
        "ORDER BY listed_in_commit DESC LIMIT 1",
        {to_value(id), to_value(step), to_value(source)});
    return rows.empty() ? nullptr : load_listing(database, rows.front()).items;
  });
}

Result<> Journal::commit(std::span<const Record> records, std::span<const JobStatus> statuses) {
  if (records.empty() && statuses.empty()) {
    return {};
  }
  const auto save = [&](Database& database, Counters& counters) {
    if (std::ranges::any_of(
            records, [](const Record& record) { return std::holds_alternative<AttemptRecord>(record); })) {
      state_->set_checkpointing(true);
    }
    for (const Record& record : records) {
      std::visit([&](const auto& content) { save_record(database, counters, content); }, record);
    }
    for (const JobStatus& status : statuses) {
      state_->save_status(status);
    }
  };
  Result<> committed = guarded(state_->file, [&] { state_->file.write(save); });
  if (!committed) {
    state_->saved_steps.clear();
  }
  return committed;
}

Result<JobStatus> Journal::status(JobId id) {
  return guarded(state_->file, [&] {
    Database& database = state_->file.database();
    JobStatus job = job_row(state_->file, id).status;
    job.steps = present_steps(database, id);
    for (StepStatus& step : job.steps) {
      if (const auto counts = database.find<StepCountsRow>(step.key)) {
        step.tasks = counts->tasks;
        step.problem = counts->problem;
      }
    }
    return job;
  });
}

Result<JobStatus> Journal::recounted_status(JobId id) {
  return status(id).and_then([&](JobStatus job) {
    return guarded(state_->file, [&] {
      for (StepStatus& step : job.steps) {
        if (auto counted = count_results(state_->file.database(), step.key);
            counted && step.problem.empty()) {
          counted->skipped = std::min(step.tasks.skipped, counted->waiting);
          counted->waiting -= counted->skipped;
          step.tasks = *counted;
        }
      }
      return job;
    });
  });
}

Result<std::vector<WorkerRecord>> Journal::workers() {
  return guarded(state_->file, [&] {
    std::vector<WorkerRecord> records;
    state_->file.database().for_each<WorkerRow>("ORDER BY id", {},
                                                [&](const WorkerRow& row) { records.push_back(row.record); });
    return records;
  });
}

Result<std::vector<DecisionRecord>> Journal::decisions(JobId id) {
  return guarded(state_->file, [&] {
    std::vector<DecisionRecord> records;
    const auto gather = [&](const DecisionRow& row) {
      if (records.empty() && row.ordinal > 1) {
        records.push_back({.job = id,
                           .when = row.record.when,
                           .why = "no longer kept: " + count_text(row.ordinal - 1, "earlier decision")});
      }
      records.push_back(row.record);
    };
    state_->file.database().for_each<DecisionRow>("WHERE job = ? ORDER BY ordinal", {to_value(id)}, gather);
    return records;
  });
}

Result<std::vector<TaskReport>> Journal::tasks(const TaskQuery& query) {
  return guarded(state_->file, [&] {
    job_row(state_->file, query.job);
    return state_->pages.page(state_->file.database(), query);
  });
}

}  // namespace limber::store
