#pragma once

#include <cstdint>
#include <vector>

#include "model/ids.hpp"

namespace limber {

/// The order in which a policy wants a job's ready tasks to start: the highest first.
struct Priorities {
  struct OfStep {
    /// For all of its tasks, in the order of their items, if `tasks` is empty.
    std::int64_t all = 0;
    /// By position.
    std::vector<std::int64_t> tasks;
  };

  JobId job{};
  /// By place in Job::steps. Empty for the scheduler's own order.
  std::vector<OfStep> steps;
};

}  // namespace limber
