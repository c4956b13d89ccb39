#pragma once

#include <filesystem>
#include <utility>
#include <vector>

#include "model/problem.hpp"

namespace limber::cli {

/// `--detach`. The job's process is forked first, and keeps the terminal until the job has started, so that
/// mistakes are reported as usual.
class Detachment {
 public:
  /// Returns only in the new process; the old one exits when that has let go, or has ended. There must be no
  /// other thread yet.
  static Result<Detachment> begin();

  /// Leaves the session, closes all that the caller left open, and sends all further messages to `log`.
  void let_go(const std::filesystem::path& log) const;

 private:
  Detachment(int to_parent, std::vector<int> inherited)
      : to_parent_(to_parent), inherited_(std::move(inherited)) {}

  int to_parent_;
  /// Open until then, since they may hold the items.
  std::vector<int> inherited_;
};

}  // namespace limber::cli
