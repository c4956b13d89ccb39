#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "store/database.hpp"
#include "store/schema.hpp"
#include "store/tally.hpp"

namespace limber::store {

/// A journal's files, locked for as long as this lives: making, checking and replacing them, and
/// transactions. Throws Damage or Failure.
class JournalFile {
 public:
  enum class Expect { kAbsent, kPresent };
  enum class Check {
    /// Reads the small tables, and only walks the results. Their rows are checked as they are read.
    kQuick,
    kFull,
  };
  using Change = std::function<void(Database&, Counters&)>;

  JournalFile(const std::filesystem::path& file, Expect expect);

  /// Makes an empty journal, and opens it.
  void create();
  void open(Check check);
  /// Reads as much as SQLite can be made to, and checks nothing.
  void open_for_salvage();

  Database& database() { return *database_; }
  /// One transaction, on disk when it returns. Counters::commits is already its number.
  void write(const Change& change);

  /// Puts a new journal, which `fill` writes, in this one's place. Gives the name that this one now has.
  std::filesystem::path replace(const Change& fill);

  /// Tells the user, and keeps the files as they are from here on.
  Problem report(const Damage& damage);

  const std::filesystem::path& path() const { return path_; }
  std::optional<Counters> tally() const { return tally_.read(); }

 private:
  void connect();
  void check_version();
  void check_tables(Check check);
  /// Writes a whole journal under another name, so that a crash leaves none that is half made.
  Counters build(const std::filesystem::path& target, const Change& fill) const;
  std::filesystem::path finish_replacing() const;

  std::filesystem::path path_;
  /// Before the database, so that the lock outlasts it.
  Tally tally_;
  std::optional<Database> database_;
  Counters counters_;
};

}  // namespace limber::store
