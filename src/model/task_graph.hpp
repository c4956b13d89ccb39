#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/ids.hpp"
#include "model/units.hpp"

namespace limber {

/// Numbers all the tasks of a job from 0, step after step.
using TaskIndex = std::uint32_t;

/// Which tasks wait for which, in a job whose source says so task by task: a workflow record or a batch log.
class TaskGraph {
 public:
  struct Edge {
    TaskIndex parent = 0;
    TaskIndex child = 0;

    auto operator<=>(const Edge&) const = default;
  };

  /// Repeated edges count once. `arrivals` is empty, or has one for each task.
  TaskGraph(const std::vector<std::size_t>& tasks_in_step, std::vector<Edge> edges,
            std::vector<Duration> arrivals = {});

  std::size_t size() const { return first_of_step_.back(); }
  TaskIndex index_of(StepIndex step, Position position) const { return first_of_step_[step] + position; }
  StepIndex step_of(TaskIndex task) const;
  Position position_of(TaskIndex task) const { return task - first_of_step_[step_of(task)]; }

  std::span<const TaskIndex> parents(TaskIndex task) const { return parents_.of(task); }
  std::span<const TaskIndex> children(TaskIndex task) const { return children_.of(task); }
  /// Parents before children. It lacks the tasks that are on a cycle or behind one.
  const std::vector<TaskIndex>& order() const { return order_; }

  /// From the job's start. Until then the task cannot start, and no policy knows of it.
  Duration arrival(TaskIndex task) const { return arrivals_.empty() ? Duration{} : arrivals_[task]; }
  bool has_arrivals() const { return !arrivals_.empty(); }

 private:
  struct Lists {
    std::vector<std::uint32_t> starts;
    std::vector<TaskIndex> tasks;

    std::span<const TaskIndex> of(TaskIndex task) const {
      return {tasks.data() + starts[task], tasks.data() + starts[task + 1]};
    }
  };

  Lists group(const std::vector<Edge>& edges, TaskIndex Edge::*key, TaskIndex Edge::*value) const;

  std::vector<TaskIndex> first_of_step_;
  Lists parents_;
  Lists children_;
  std::vector<TaskIndex> order_;
  std::vector<Duration> arrivals_;
};

}  // namespace limber
