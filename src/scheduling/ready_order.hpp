#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "model/ids.hpp"

namespace limber::scheduling {

/// A place in the order in which tasks start; the least goes first.
struct Turn {
  std::int64_t priority = 0;
  /// See StepRun::rank.
  std::size_t rank = 0;
  StepIndex step = 0;

  bool operator==(const Turn&) const = default;
  bool operator<(const Turn& other) const {
    return priority != other.priority ? priority > other.priority : rank < other.rank;
  }
};

/// The steps that could start a task, each at the turn of its first. Steps that need the same resources and
/// pools are of one kind, so that placement can pass over all of them at once.
class ReadyOrder {
 public:
  ReadyOrder() = default;
  /// Kinds count from 0, and are no more than the steps.
  explicit ReadyOrder(std::vector<std::size_t> kind_of_step);

  /// With no turn, the step leaves the order.
  void set(StepIndex step, std::optional<Turn> turn);

  /// The first step of each kind.
  const std::set<Turn>& leaders() const { return leaders_; }
  const std::set<Turn>& kind_of(StepIndex step) const { return kinds_[kind_of_step_[step]]; }

 private:
  std::vector<std::size_t> kind_of_step_;
  std::vector<std::optional<Turn>> turns_;
  std::vector<std::set<Turn>> kinds_;
  std::set<Turn> leaders_;
};

}  // namespace limber::scheduling
