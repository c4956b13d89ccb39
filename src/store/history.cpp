#include "store/history.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "model/resume.hpp"
#include "store/database.hpp"
#include "store/files.hpp"

// The history's format, version 1. Every later release must open it; one that changes it raises
// kHistoryVersion. Rows end in a checksum, as in a journal. It uses a rollback journal, since several
// processes can share a write-ahead log only through memory, which network file systems lack.
//
// step_times  One row for each definition and name of a step. `digest` is the definition's fingerprint().
//             `timings` has sixteen bytes a task: its item's fingerprint and its microseconds, least
//             significant first. An empty `machine_type` means any machine, scaled to speed 1. A row that is
//             written gets the highest id, so the lowest is the one to forget.
// boot_times  One row for each pool's name and provider, with eight bytes a boot, the latest last.
namespace limber::store {
namespace {

/// "LMBH".
constexpr std::int64_t kHistoryId = 0x4c4d4248;
constexpr std::int64_t kHistoryVersion = 1;
constexpr std::size_t kNumberSize = 8;
constexpr std::int64_t kMostPools = 2'000;
constexpr std::size_t kCommandsInDefinition = 20;

constexpr std::string_view kHistorySchema = R"(
PRAGMA application_id = {};
PRAGMA user_version = {};
CREATE TABLE step_times (id INTEGER PRIMARY KEY, digest INT, step TEXT, machine_type TEXT, job TEXT, cpus INT,
  updated_at INT, tasks INT, definition BLOB, timings BLOB, crc INT, UNIQUE (digest, step, machine_type));
CREATE TABLE boot_times (pool TEXT, provider TEXT, machine_type TEXT, stated_us INT, updated_at INT,
  boots BLOB, crc INT, UNIQUE (pool, provider, machine_type));
)";

struct StepTimesRow {
  static constexpr std::string_view kTable = "step_times";
  std::int64_t id = 0;
  std::uint64_t digest = 0;
  std::string step;
  std::string machine_type;
  std::string job;
  int cpus = 0;
  Time updated;
  std::int64_t tasks = 0;
  Blob definition;
  Blob timings;

  static auto columns(auto& row) {
    return std::tie(row.id, row.digest, row.step, row.machine_type, row.job, row.cpus, row.updated, row.tasks,
                    row.definition, row.timings);
  }
};

struct BootTimesRow {
  static constexpr std::string_view kTable = "boot_times";
  std::string pool;
  std::string provider;
  std::string machine_type;
  /// The pool's `boot`.
  Duration stated{};
  Time updated;
  Blob boots;

  static auto columns(auto& row) {
    return std::tie(row.pool, row.provider, row.machine_type, row.stated, row.updated, row.boots);
  }
};

/// All lists of commands have the same recipe, so there the list stands for the command.
std::string definition_in_history(const Step& step) {
  std::string text = definition_text(step.recipe);
  if (step.recipe.form != Recipe::Form::kItemIsCommand) {
    return text;
  }
  if (const auto* file = std::get_if<ItemFile>(&step.each)) {
    text += fmt::format("list: {}\n", (std::filesystem::path(step.recipe.folder) / file->path).string());
  } else if (const auto* given = std::get_if<SharedItems>(&step.each)) {
    for (Position position = 0; position < std::min((*given)->size(), kCommandsInDefinition); ++position) {
      text += fmt::format("command: {:x}\n", fingerprint((*given)->at(position)));
    }
  }
  return text;
}

std::uint64_t word_at(const Blob& blob, std::size_t index) {
  return number_in(std::string_view(blob.bytes).substr(index * kNumberSize, kNumberSize));
}

Duration duration_at(const Blob& blob, std::size_t index) {
  return Duration(static_cast<Duration::rep>(word_at(blob, index)));
}

/// The step of this name if there is one, since a job may use one command in several steps; else the latest.
StepExperience known_of(Database& database, const Step& step) {
  const std::string definition = definition_in_history(step);
  const auto rows = database.all<StepTimesRow>(
      "WHERE id = (SELECT coalesce(max(id) FILTER (WHERE step = ?), max(id)) FROM step_times "
      "WHERE digest = ? AND machine_type = '')",
      {to_value(step.name), to_value(fingerprint({definition}))});
  if (rows.empty() || rows.front().definition.bytes != definition) {
    return {};
  }
  const Blob& timings = rows.front().timings;
  StepExperience known{.tasks = rows.front().tasks};
  for (std::size_t word = 0; word + 1 < timings.bytes.size() / kNumberSize; word += 2) {
    known.timings.push_back({.item = word_at(timings, word), .length = duration_at(timings, word + 1)});
  }
  return known;
}

std::vector<Duration> known_of(Database& database, const Pool& pool) {
  const auto rows = database.all<BootTimesRow>("WHERE pool = ? AND provider = ? AND machine_type = ''",
                                               {to_value(pool.name), to_value(pool.provider)});
  // A local pool waits for just as long as its `boot` says.
  if (rows.empty() || (pool.provider == "local" && rows.front().stated != pool.boot)) {
    return {};
  }
  std::vector<Duration> boots;
  for (std::size_t word = 0; word < rows.front().boots.bytes.size() / kNumberSize; ++word) {
    boots.push_back(duration_at(rows.front().boots, word));
  }
  return boots;
}

/// An item's new time replaces its old one, and the oldest times of other items give way.
Blob merged_timings(std::vector<Timing> timings, const std::vector<Timing>& earlier) {
  std::set<std::uint64_t> renewed;
  for (const Timing& timing : timings) {
    renewed.insert(timing.item);
  }
  std::ranges::copy_if(earlier, std::back_inserter(timings),
                       [&](const Timing& timing) { return !renewed.contains(timing.item); });
  timings.resize(std::min(timings.size(), StepExperience::kMostTimings));
  Blob blob;
  for (const Timing& timing : timings) {
    append_number(blob.bytes, timing.item, kNumberSize);
    append_number(blob.bytes, timing.length.count(), kNumberSize);
  }
  return blob;
}

void add_step_times(Database& database, const Job& job, const Experience& experience, Time now) {
  // All are read before any is written, or steps with one command would take on each other's times.
  std::vector<StepTimesRow> rows;
  std::int64_t last_id = database.scalar("SELECT max(id) FROM step_times");
  for (StepIndex index = 0; index < std::min(job.steps.size(), experience.steps.size()); ++index) {
    const Step& step = job.steps[index];
    const StepExperience& seen = experience.steps[index];
    if (seen.timings.empty()) {
      continue;
    }
    const std::string definition = definition_in_history(step);
    rows.push_back({.id = ++last_id,
                    .digest = fingerprint({definition}),
                    .step = step.name,
                    .job = job.name,
                    .cpus = step.needs.cpus,
                    .updated = now,
                    .tasks = seen.tasks,
                    .definition = {definition},
                    .timings = merged_timings(seen.timings, known_of(database, step).timings)});
  }
  for (const StepTimesRow& row : rows) {
    database.put(row);
  }
  database.run(R"(DELETE FROM step_times WHERE id <= (SELECT max(id) FROM (
      SELECT id, sum(length(definition) + length(timings) + 2048) OVER (ORDER BY id DESC) AS bytes
      FROM step_times) WHERE bytes > ?))",
               {History::kMostBytes});
}

void add_boot_times(Database& database, const Site& site, const Experience& experience, Time now) {
  for (const Pool& pool : site.pools) {
    const auto seen = experience.boots.find(pool.name);
    if (seen == experience.boots.end() || seen->second.empty()) {
      continue;
    }
    std::vector<Duration> boots = known_of(database, pool);
    boots.insert(boots.end(), seen->second.begin(), seen->second.end());
    BootTimesRow row{.pool = pool.name, .provider = pool.provider, .stated = pool.boot, .updated = now};
    for (const Duration boot : std::span(boots).last(std::min(boots.size(), History::kMostBoots))) {
      append_number(row.boots.bytes, boot.count(), kNumberSize);
    }
    database.put(row);
  }
  database.run(
      "DELETE FROM boot_times WHERE rowid IN (SELECT rowid FROM boot_times ORDER BY rowid DESC LIMIT -1 "
      "OFFSET ?)",
      {kMostPools});
}

/// Begins a transaction, which closing the database undoes. False if the file is still empty.
bool begin_history(Database& database, const std::filesystem::path& file, Duration patience,
                   const char* begin) {
  database.execute(
      fmt::format("PRAGMA locking_mode = NORMAL; PRAGMA busy_timeout = {}; {}", patience / 1ms, begin));
  const std::int64_t version = database.scalar("PRAGMA user_version");
  const std::int64_t id = database.scalar("PRAGMA application_id");
  if (id == 0 && version == 0 && database.scalar("SELECT count(*) FROM sqlite_schema") == 0) {
    return false;
  }
  if (id != kHistoryId || version < 1) {
    throw Damage("it is another kind of database");
  }
  if (version > kHistoryVersion) {
    throw Failure(
        {.cause = fmt::format("the history {} is in format {}, and this Limber reads up to format {}",
                              file.string(), version, kHistoryVersion)});
  }
  return true;
}

template <typename Action>
auto with_history(const std::filesystem::path& file, const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const Damage&) {
    return fail(fmt::format("the history {} is damaged", file.string()));
  } catch (const Failure& failure) {
    return fail(failure.problem());
  }
}

}  // namespace

Result<Experience> History::recall(const Job& job, const Site& site) const {
  return with_history(file_, [&]() -> Result<Experience> {
    Experience known;
    if (access(file_.c_str(), F_OK) != 0) {
      return known;
    }
    Database database(file_);
    if (!begin_history(database, file_, patience_, "BEGIN")) {
      return known;
    }
    for (const Step& step : job.steps) {
      known.steps.push_back(known_of(database, step));
    }
    if (std::ranges::count(known.steps, StepExperience{}) == std::ssize(known.steps)) {
      known.steps.clear();
    }
    for (const Pool& pool : site.pools) {
      if (auto boots = known_of(database, pool); !boots.empty()) {
        known.boots[pool.name] = std::move(boots);
      }
    }
    return known;
  });
}

Result<> History::add(const Job& job, const Site& site, const Experience& experience, Time now) const {
  const auto write = [&] {
    // Closing any descriptor of a file drops the locks that this process has on it, so only a new one is
    // opened.
    if (const auto created = open_private(file_, O_CREAT | O_EXCL)) {
      close(*created);
    }
    Database database(file_);
    if (!begin_history(database, file_, patience_, "BEGIN EXCLUSIVE")) {
      database.execute(fmt::format(kHistorySchema, kHistoryId, kHistoryVersion));
    }
    add_step_times(database, job, experience, now);
    add_boot_times(database, site, experience, now);
    database.execute("COMMIT");
  };
  return with_history(file_, [&]() -> Result<> {
    try {
      write();
    } catch (const Damage&) {
      std::rename(file_.c_str(), with_suffix(file_, ".damaged").c_str());
      write();
    }
    return {};
  });
}

}  // namespace limber::store
