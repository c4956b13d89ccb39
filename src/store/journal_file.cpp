#include "store/journal_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "model/quantities.hpp"
#include "store/files.hpp"

namespace limber::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLog = "-wal";
constexpr std::string_view kUnfinished = ".new";
/// A repaired journal that is whole, and about to take the place of the damaged one.
constexpr std::string_view kRepaired = ".repaired";

bool is_there(const fs::path& file) {
  if (access(file.c_str(), F_OK) == 0) {
    return true;
  }
  if (errno != ENOENT) {
    throw Failure(system_problem("open", file));
  }
  return false;
}

Bytes size_of(const fs::path& file) {
  std::error_code error;
  const auto size = fs::file_size(file, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Failure(system_problem("open", file, error.value()));
  }
  return error ? 0 : static_cast<Bytes>(size);
}

void rename_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw Failure(system_problem("rename", from));
  }
}

Problem missing(const fs::path& file, const std::optional<Counters>& tally) {
  const std::string lost = tally ? ", and with it " + count_text(tally->results, "result") : "";
  return {.cause = fmt::format("the journal {} is missing{}", file.string(), lost),
          .fix = "start the job again with `limber run`"};
}

/// Absolute, since SQLite takes a name that begins with "file:" for an address.
fs::path located(const fs::path& file, JournalFile::Expect expect) {
  // Taking the lock would leave a tally where there never was a journal.
  if (expect == JournalFile::Expect::kPresent && !is_there(file) && !is_there(Tally::file_for(file))) {
    throw Failure(missing(file, std::nullopt));
  }
  std::error_code error;
  fs::path path = fs::absolute(file, error);
  if (error) {
    throw Failure(system_problem("open", file, error.value()));
  }
  return path;
}

void check_integrity(Database& database, std::string_view argument) {
  if (database.scalar<std::string>(fmt::format("PRAGMA integrity_check({})", argument)) != "ok") {
    throw Damage("part of it cannot be read");
  }
}

template <typename... Rows>
void check_rows(Database& database) {
  (database.for_each<Rows>("", {}, [](const Rows&) {}), ...);
}

template <typename... Rows>
void check_trees_and_rows(Database& database) {
  (check_integrity(database, Rows::kTable), ...);
  check_rows<Rows...>(database);
}

}  // namespace

JournalFile::JournalFile(const fs::path& file, Expect expect) : path_(located(file, expect)), tally_(path_) {
  if (is_there(with_suffix(path_, kRepaired))) {
    finish_replacing();
  }
  if (expect == Expect::kPresent && !is_there(path_)) {
    throw Failure(missing(path_, tally()));
  }
  if (expect == Expect::kAbsent && (is_there(path_) || is_there(with_suffix(path_, kLog)))) {
    throw Failure(system_problem("create", path_, EEXIST));
  }
}

void JournalFile::create() {
  tally_.write(counters_);
  // The folder is not synced here: SQLite does that in the first commit, when it makes the log.
  build(path_, [](Database&, Counters&) {});
  connect();
  database_->execute("PRAGMA synchronous = FULL");
}

void JournalFile::connect() {
  database_.reset();
  // SQLite deletes the log of a database that it takes for empty.
  if (const Bytes size = size_of(path_); size < kPageSize) {
    throw Damage(size == 0 ? "it is empty" : "it is too short to be a journal");
  }
  database_.emplace(path_);
  // With no log there is nothing to fold in, and closing only removes the empty one that reading makes.
  database_->checkpoint_on_close(!is_there(with_suffix(path_, kLog)));
}

void JournalFile::open_for_salvage() {
  connect();
  // Lets SQLite read a file that is shorter than its header says, and pass over tables that it cannot parse.
  database_->execute("PRAGMA writable_schema = ON");
}

void JournalFile::open(Check check) {
  connect();
  // A checkpoint that ran out of space leaves part of a page, but then the log still has all of it.
  if (size_of(path_) % kPageSize != 0 && size_of(with_suffix(path_, kLog)) == 0) {
    throw Damage("it is cut short");
  }
  check_version();
  database_->execute("PRAGMA synchronous = FULL");
  if (database_->scalar<std::string>("PRAGMA journal_mode") != "wal") {
    throw Damage("its header is not as it was written");
  }
  check_tables(check);
}

void JournalFile::check_version() {
  const std::int64_t version = database_->scalar("PRAGMA user_version");
  if (database_->scalar("PRAGMA application_id") != kApplicationId || version < 1) {
    throw Damage("it does not begin as a journal does");
  }
  if (version > kFormatVersion) {
    throw Failure(
        {.cause = fmt::format("the journal {} is in format {}, and this Limber reads up to format {}",
                              path_.string(), version, kFormatVersion),
         .fix = "use the later release that wrote it"});
  }
}

void JournalFile::check_tables(Check check) {
  Database& tables = *database_;
  const std::optional<Counters> counters = tables.find<Counters>(Counters::kId);
  if (!counters) {
    throw Damage("its counters are missing");
  }
  counters_ = *counters;
  if (const auto known = tally(); known && known->commits > counters_.commits) {
    throw Damage(fmt::format("it ends {} early", count_text(known->commits - counters_.commits, "commit")));
  }
  if (tables.scalar("SELECT count(*) FROM results") != counters_.results) {
    throw Damage("some of its results are missing");
  }
  check_trees_and_rows<JobRow, SettingRow, StepRow, StepCountsRow, ListingRow, WorkerRow>(tables);
  if (check == Check::kFull) {
    check_integrity(tables, "1");
    check_rows<ChunkRow, ResultRow, SetbackRow, DecisionRow>(tables);
  }
}

void JournalFile::write(const Change& change) {
  Counters counters = counters_;
  ++counters.commits;
  try {
    database_->run("BEGIN");
    change(*database_, counters);
    database_->put(counters);
    database_->run("COMMIT");
  } catch (...) {
    database_->roll_back();
    throw;
  }
  counters_ = counters;
  tally_.write(counters_);
  database_->checkpoint_on_close(true);
}

Counters JournalFile::build(const fs::path& target, const Change& fill) const {
  const fs::path unfinished = with_suffix(path_, kUnfinished);
  Counters counters;
  try {
    close(or_throw(open_private(unfinished, O_CREAT | O_TRUNC)));
    {
      Database fresh(unfinished);
      fresh.checkpoint_on_close(true);
      fresh.execute(
          fmt::format("PRAGMA page_size = {}; PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
                      "BEGIN; {}",
                      kPageSize, schema()));
      fill(fresh, counters);
      fresh.put(counters);
      fresh.execute("COMMIT; PRAGMA journal_mode = WAL");
    }
    or_throw(sync_path(unfinished));
    rename_file(unfinished, target);
  } catch (...) {
    unlink(unfinished.c_str());
    throw;
  }
  return counters;
}

fs::path JournalFile::replace(const Change& fill) {
  const Counters counters = build(with_suffix(path_, kRepaired), fill);
  database_.reset();
  fs::path original = finish_replacing();
  tally_.write(counters);
  return original;
}

// After a crash at any point, doing this again completes it. The log moves first, so that it never lies
// beside the repaired journal.
fs::path JournalFile::finish_replacing() const {
  fs::path original = with_suffix(path_, ".damaged");
  for (int count = 2; is_there(original); ++count) {
    original = with_suffix(path_, fmt::format(".damaged{}", count));
  }
  or_throw(sync_path(path_.parent_path()));
  for (const std::string_view suffix : {kLog, std::string_view()}) {
    if (is_there(with_suffix(path_, suffix))) {
      rename_file(with_suffix(path_, suffix), with_suffix(original, suffix));
      or_throw(sync_path(path_.parent_path()));
    }
  }
  rename_file(with_suffix(path_, kRepaired), path_);
  or_throw(sync_path(path_.parent_path()));
  return original;
}

Problem JournalFile::report(const Damage& damage) {
  std::error_code no_log;
  if (database_ && fs::file_size(with_suffix(path_, kLog), no_log) != 0) {
    database_->checkpoint_on_close(false);
  }
  const std::optional<Counters> known = tally();
  const std::string recorded =
      known ? count_text(known->results, "result") : std::string("an unknown number of results");
  return {.cause = fmt::format("the journal {} is damaged: {}; it had recorded {}, and is left untouched",
                               path_.string(), damage.what(), recorded),
          .fix = "`limber resume` saves what can be read"};
}

}  // namespace limber::store
