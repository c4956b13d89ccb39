#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "model/task_graph.hpp"
#include "scheduling/task_table.hpp"

namespace limber::scheduling {

/// Which tasks of a graph may start: those that have arrived, and whose parents are done.
class GraphProgress {
 public:
  GraphProgress(std::shared_ptr<const TaskGraph> graph, Time job_started);

  const TaskGraph& graph() const { return *graph_; }
  Time arrival(TaskIndex task) const { return job_started_ + graph_->arrival(task); }
  /// What a task is while it has no result and no worker: absent, blocked, ready or skipped.
  TaskState standing(TaskIndex task) const;

  /// Once for each task. Adds the children whose standing may have changed to `affected`.
  void on_settled(TaskIndex task, TaskState state, std::vector<TaskIndex>& affected);
  /// Adds the tasks that have arrived since the last call to `affected`.
  void admit(Time now, std::vector<TaskIndex>& affected);
  /// kNever once all are in.
  Time next_arrival() const;

 private:
  std::shared_ptr<const TaskGraph> graph_;
  Time job_started_;
  /// By task: its parents that are not done, or kDoomed if one never will be.
  std::vector<std::uint32_t> awaited_;
  /// The latest first.
  std::vector<TaskIndex> absent_;
  Duration admitted_until_{};
};

}  // namespace limber::scheduling
