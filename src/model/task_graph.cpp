#include "model/task_graph.hpp"

#include <algorithm>
#include <numeric>

namespace limber {

TaskGraph::TaskGraph(const std::vector<std::size_t>& tasks_in_step, std::vector<Edge> edges,
                     std::vector<Duration> arrivals)
    : first_of_step_{0}, arrivals_(std::move(arrivals)) {
  for (const std::size_t tasks : tasks_in_step) {
    first_of_step_.push_back(first_of_step_.back() + static_cast<TaskIndex>(tasks));
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  parents_ = group(edges, &Edge::child, &Edge::parent);
  children_ = group(edges, &Edge::parent, &Edge::child);

  std::vector<std::uint32_t> awaited(size());
  for (TaskIndex task = 0; task < size(); ++task) {
    awaited[task] = static_cast<std::uint32_t>(parents(task).size());
    if (awaited[task] == 0) {
      order_.push_back(task);
    }
  }
  for (std::size_t next = 0; next < order_.size(); ++next) {
    for (const TaskIndex child : children(order_[next])) {
      if (--awaited[child] == 0) {
        order_.push_back(child);
      }
    }
  }
}

StepIndex TaskGraph::step_of(TaskIndex task) const {
  return static_cast<StepIndex>(std::ranges::upper_bound(first_of_step_, task) - first_of_step_.begin() - 1);
}

TaskGraph::Lists TaskGraph::group(const std::vector<Edge>& edges, TaskIndex Edge::*key,
                                  TaskIndex Edge::*value) const {
  Lists lists{.starts = std::vector<std::uint32_t>(size() + 1),
              .tasks = std::vector<TaskIndex>(edges.size())};
  for (const Edge& edge : edges) {
    ++lists.starts[edge.*key + 1];
  }
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  std::vector<std::uint32_t> next = lists.starts;
  for (const Edge& edge : edges) {
    lists.tasks[next[edge.*key]++] = edge.*value;
  }
  return lists;
}

}  // namespace limber
