#pragma once

#include <filesystem>

#include "model/problem.hpp"

namespace limber::cli {

/// `--detach`. The job's process is forked first, and keeps the terminal until the job has started, so that
/// mistakes are reported as usual.
class Detachment {
 public:
  /// Returns only in the new process; the old one exits when that has let go, or has ended. There must be no
  /// other thread yet.
  static Result<Detachment> begin();

  /// Leaves the session, and sends all further messages to `log`.
  void let_go(const std::filesystem::path& log) const;

 private:
  explicit Detachment(int to_parent) : to_parent_(to_parent) {}

  int to_parent_;
};

}  // namespace limber::cli
