#include "policy/graph_batches.hpp"

#include <algorithm>
#include <map>

namespace limber::policy {
namespace {

using scheduling::TaskState;

constexpr std::uint64_t kMostBands = 200;

std::vector<std::uint32_t> depths_of(const TaskGraph& graph) {
  std::vector<std::uint32_t> depths(graph.size());
  for (const TaskIndex task : graph.order()) {
    for (const TaskIndex parent : graph.parents(task)) {
      depths[task] = std::max(depths[task], depths[parent] + 1);
    }
  }
  return depths;
}

/// Tasks that have not arrived, and those behind them, are left out.
bool is_to_do(TaskState state) {
  return state != TaskState::kAbsent && !scheduling::is_settled(state);
}

}  // namespace

void add_graph_tasks(JobReading& reading) {
  const TaskGraph& graph = *reading.workflow.job().graph;
  std::vector<std::uint32_t> batch_of(graph.size(), JobReading::kNone);
  std::vector<float> finished_chain(graph.size());
  std::vector<bool> is_hidden(graph.size());
  for (const TaskIndex task : graph.order()) {
    const StepIndex step = graph.step_of(task);
    const Position position = task - graph.index_of(step, 0);
    const auto& tasks = reading.workflow.step(step).tasks;
    const TaskState state = tasks ? tasks->state(position) : TaskState::kBlocked;
    is_hidden[task] = state == TaskState::kAbsent;
    float head = 0;
    std::vector<std::uint32_t> after;
    for (const TaskIndex parent : graph.parents(task)) {
      head = std::max(head, finished_chain[parent]);
      is_hidden[task] = is_hidden[task] || is_hidden[parent];
      if (batch_of[parent] != JobReading::kNone) {
        after.push_back(batch_of[parent]);
      }
    }
    if (state == TaskState::kDone) {
      finished_chain[task] = head + static_cast<float>(reading.typical_seconds(step));
    } else if (is_to_do(state) && !is_hidden[task] && reading.places[step] != JobReading::kNone) {
      batch_of[task] = reading.add_single(step, position, head, std::move(after));
    }
  }
}

GraphGroups::GraphGroups(const TaskGraph& graph) : group_of_(graph.size()) {
  const std::vector<std::uint32_t> depths = depths_of(graph);
  const std::uint64_t levels = std::uint64_t{std::ranges::max(depths)} + 1;
  const auto key_of = [&](TaskIndex task) {
    return std::pair(depths[task] * std::min(levels, kMostBands) / levels, graph.step_of(task));
  };
  struct Extent {
    std::uint32_t group = 0;
    std::uint32_t last_depth = JobReading::kNone;
  };
  std::map<std::pair<std::uint64_t, StepIndex>, Extent> extents;
  std::vector<TaskIndex> by_depth = graph.order();
  std::ranges::stable_sort(by_depth, {}, [&](TaskIndex task) { return depths[task]; });

  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> edges;
  for (const TaskIndex task : by_depth) {
    const auto key = key_of(task);
    const auto [entry, is_new] = extents.try_emplace(key, Extent{static_cast<std::uint32_t>(groups_.size())});
    if (is_new) {
      groups_.push_back({.step = key.second, .depth = 0});
    }
    Extent& extent = entry->second;
    group_of_[task] = extent.group;
    ++groups_[extent.group].tasks;
    groups_[extent.group].depth += std::exchange(extent.last_depth, depths[task]) != depths[task] ? 1 : 0;
    for (const TaskIndex parent : graph.parents(task)) {
      if (group_of_[parent] < extent.group) {
        ++edges[{extent.group, group_of_[parent]}];
      }
    }
  }
  for (const auto& [ends, count] : edges) {
    groups_[ends.first].parents.emplace_back(ends.second, count);
  }
}

GraphGroups::Counts GraphGroups::count_tasks(const JobReading& reading) const {
  const TaskGraph& graph = *reading.workflow.job().graph;
  std::vector<std::int64_t> blocked(groups_.size());
  std::vector<std::int64_t> free(groups_.size());
  for (StepIndex step = 0; step < reading.places.size(); ++step) {
    const auto& tasks = reading.workflow.step(step).tasks;
    if (!tasks || reading.places[step] == JobReading::kNone) {
      continue;
    }
    const TaskIndex first = graph.index_of(step, 0);
    for (Position position = tasks->first_unsettled(); position < tasks->size(); ++position) {
      if (const TaskState state = tasks->state(position); is_to_do(state)) {
        ++(state == TaskState::kBlocked ? blocked : free)[group_of_[first + position]];
      }
    }
  }
  return {std::move(blocked), std::move(free)};
}

void GraphGroups::add_to(JobReading& reading) const {
  const TaskGraph& graph = *reading.workflow.job().graph;
  const auto [blocked, free] = count_tasks(reading);

  // A group has up to two batches: its tasks that wait for nothing, and then the others.
  std::vector<Work::Batch>& batches = reading.work.batches;
  std::vector<std::uint32_t> starts;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    starts.push_back(static_cast<std::uint32_t>(batches.size()));
    if (free[index] > 0) {
      batches.push_back({.step = reading.places[group.step], .waiting = free[index]});
    }
    if (blocked[index] == 0) {
      continue;
    }
    const std::int64_t width = std::min(blocked[index], (group.tasks + group.depth - 1) / group.depth);
    Work::Batch batch{.step = reading.places[group.step],
                      .waiting = width,
                      .weight = static_cast<double>(blocked[index]) / static_cast<double>(width)};
    if (group.depth > 1 && free[index] > 0) {
      batch.after.push_back(starts.back());
    }
    for (const auto& [parent, edges] : group.parents) {
      const bool is_paired = group.parents.size() == 1 && group.depth == 1 && edges == group.tasks &&
                             edges == groups_[parent].tasks;
      for (std::uint32_t earlier = starts[parent]; earlier < starts[parent + 1]; ++earlier) {
        (is_paired ? batch.after_each : batch.after).push_back(earlier);
      }
    }
    batches.push_back(std::move(batch));
  }
  for (StepIndex step = 0; step < reading.lanes.size(); ++step) {
    for (const JobReading::Lane& lane : reading.lanes[step]) {
      reading.add_running(starts[group_of_[graph.index_of(step, lane.position)]], step, lane);
    }
  }
}

}  // namespace limber::policy
