#include "scheduling/graph_outline.hpp"

#include <algorithm>
#include <map>

namespace limber::scheduling {
namespace {

std::vector<GraphOutline::Wait> waits_of(const TaskGraph& graph, TaskIndex task) {
  std::map<StepIndex, TaskIndex> parents_in_step;
  for (const TaskIndex parent : graph.parents(task)) {
    ++parents_in_step[graph.step_of(parent)];
  }
  std::vector<GraphOutline::Wait> waits;
  waits.reserve(parents_in_step.size());
  for (const auto& [step, parents] : parents_in_step) {
    waits.push_back({step, parents == graph.index_of(step + 1, 0) - graph.index_of(step, 0)});
  }
  return waits;
}

}  // namespace

GraphOutline outline_of(const TaskGraph& graph, const std::vector<Duration>& lengths) {
  GraphOutline outline;
  outline.waits.resize(lengths.size());
  outline.chain.resize(lengths.size());
  std::vector<bool> is_seen(lengths.size());
  std::vector<Duration> ends(graph.size());
  const auto end_of = [&ends](TaskIndex task) { return ends[task]; };

  for (const TaskIndex task : graph.order()) {
    const StepIndex step = graph.step_of(task);
    if (!is_seen[step]) {
      is_seen[step] = true;
      outline.order.push_back(step);
      outline.waits[step] = waits_of(graph, task);
    }
    const auto parents = graph.parents(task);
    const Duration start = parents.empty() ? Duration{} : ends[std::ranges::max(parents, {}, end_of)];
    ends[task] = start + std::min(lengths[step], Duration::max() - start);
  }
  for (std::span<const TaskIndex> among = graph.order(); !among.empty();) {
    const TaskIndex last = std::ranges::max(among, {}, end_of);
    outline.chain[graph.step_of(last)].push_back(graph.position_of(last));
    among = graph.parents(last);
  }
  for (std::vector<Position>& links : outline.chain) {
    std::ranges::reverse(links);
  }
  return outline;
}

}  // namespace limber::scheduling
