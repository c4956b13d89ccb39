#pragma once

#include <filesystem>
#include <optional>

#include "store/schema.hpp"

namespace limber::store {

/// A copy of a journal's counters, in a file beside it. SQLite passes over a damaged write-ahead log in
/// silence, from the damage on, so only something outside can show that commits are missing. It is written
/// after each commit and never synced: it may lag, but a journal that is behind it has lost something.
///
/// The file is the columns of Counters and their checksum, eight bytes each, least significant first.
///
/// It is also the journal's lock. SQLite's own will not do: two connections in exclusive mode can each take
/// half of it and wait for the other, and a repair replaces the file that it is on.
class Tally {
 public:
  /// Waits a few seconds for whoever has the journal. Throws Failure.
  explicit Tally(const std::filesystem::path& journal);
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally();

  static std::filesystem::path file_for(const std::filesystem::path& journal);

  /// Nothing if it is missing or damaged.
  std::optional<Counters> read() const;
  /// If this fails the tally only lags.
  void write(const Counters& counters) const;

 private:
  int descriptor_;
};

}  // namespace limber::store
