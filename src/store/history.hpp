#pragma once

#include <filesystem>
#include <utility>

#include "model/experience.hpp"
#include "model/job.hpp"
#include "model/problem.hpp"
#include "model/site.hpp"

namespace limber::store {

/// What earlier runs have measured. The file is open only within a call, so any number of runs may share it.
/// history.cpp explains the format.
class History {
 public:
  static constexpr std::size_t kMostBoots = 50;
  /// Past this, the steps that ran longest ago are forgotten.
  static constexpr Bytes kMostBytes = 32 * kMiB;

  /// A call waits for another program for no longer than `patience`.
  History(std::filesystem::path file, Duration patience) : file_(std::move(file)), patience_(patience) {}

  /// Empty if nothing is known, as when there is no file.
  Result<Experience> recall(const Job& job, const Site& site) const;
  /// Merges one run's experience with what is there. A damaged file is set aside as NAME.damaged, and one of
  /// a later version is left alone.
  Result<> add(const Job& job, const Site& site, const Experience& experience, Time now) const;

 private:
  std::filesystem::path file_;
  Duration patience_;
};

}  // namespace limber::store
