#pragma once

#include <limits>
#include <vector>

#include "policy/work.hpp"
#include "scheduling/workflow.hpp"

namespace limber::policy {

/// One job while it is being added to a Work.
struct JobReading {
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  struct Lane {
    Position position = 0;
    WorkerId worker{};
    double age = 0;
  };

  const scheduling::Workflow& workflow;
  Work& work;
  /// By place in Job::steps: its running tasks by position, and its place in Work::steps, or kNone.
  std::vector<std::vector<Lane>> lanes;
  std::vector<std::uint32_t> places;

  /// Adds the batch of one unsettled task, running or not. Returns its place.
  std::uint32_t add_single(StepIndex step, Position position, double head, std::vector<std::uint32_t> after);
  /// Moves a task of the batch from waiting to running.
  void add_running(std::uint32_t batch, StepIndex step, const Lane& lane);
  /// What a finished task of the step is taken to have lasted.
  double typical_seconds(StepIndex step) const;
};

}  // namespace limber::policy
