#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"

namespace limber {

/// What the rest of a job would take. Times count from now, and money is what is still to be spent.
struct Appraisal {
  struct Option {
    /// The most at once.
    int workers = 0;
    /// The mean, and what 19 runs in 20 stay under.
    Duration time{};
    Duration time_at_most{};
    Money cost;
    /// The cost, and the leases that are set aside on the way.
    Money budget_needed;
    /// Of meeting the deadline, if there is one. Only the chosen option grows when a step turns out long.
    std::optional<int> chance_percent;
  };

  /// From then on, that many workers are booting or ready.
  struct Change {
    Duration at{};
    std::string pool;
    /// Empty in a pool without `types`.
    std::string type;
    int workers = 0;
  };

  struct Link {
    std::string step;
    Duration time{};
  };

  /// Steps with no estimate, no history and no finished task, or with items that cannot be counted yet.
  /// While there is one, all else is empty.
  std::vector<std::string> unknown_steps;
  /// Steps that no pool can give a worker just now. While there is one, all else is empty.
  std::vector<std::string> unserved_steps;

  /// The slowest first. None is both slower and dearer than another, unless it is the chosen one.
  std::vector<Option> options;
  /// The one that `auto` would follow, and how.
  std::size_t chosen = 0;
  std::vector<Change> changes;

  /// With every worker that the site allows, whatever the budget.
  Duration earliest{};
  /// What takes that time: the wait for a first worker, and then these steps, one after another.
  Duration first_boot{};
  std::vector<Link> chain;

  bool is_known() const { return !options.empty(); }
};

}  // namespace limber
