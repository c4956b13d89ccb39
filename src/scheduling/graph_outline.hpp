#pragma once

#include <cstdint>
#include <vector>

#include "model/task_graph.hpp"

namespace limber::scheduling {

/// A graph at the grain of steps, so that a forecast need not look at every task. A step is taken to wait as
/// its first task does, which leaves no cycle among steps.
struct GraphOutline {
  struct Wait {
    StepIndex parent = 0;
    bool is_for_all_tasks = false;
  };

  /// Each step stands after those that it waits for. Steps without tasks are left out.
  std::vector<StepIndex> order;
  /// By step.
  std::vector<std::vector<Wait>> waits;
  /// By step: the tasks that it has on the longest chain, parents first.
  std::vector<std::vector<Position>> chain;
};

/// `lengths` has what a task of each step is expected to take.
GraphOutline outline_of(const TaskGraph& graph, const std::vector<Duration>& lengths);

}  // namespace limber::scheduling
