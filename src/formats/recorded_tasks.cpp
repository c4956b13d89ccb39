#include "formats/recorded_tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/refusal.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

using Members = std::vector<NameIndex>;

/// The tasks of each step, in the order of their first ones.
std::vector<Members> group_into_steps(const RecordedTasks& record) {
  constexpr Duration kMostWork = std::chrono::years(1000);
  std::map<std::pair<NameIndex, int>, StepIndex> steps;
  std::vector<Members> members;
  Duration work{};
  for (const NameIndex index : record.order) {
    const RecordedTask& task = record.tasks[index];
    const StepIndex step = steps.try_emplace({task.step, task.cpus}, members.size()).first->second;
    if (step == limits::kSteps) {
      refuse(record.place(task.spot), "the tasks fall into more than " + count_text(limits::kSteps, "step"),
             "give tasks of one kind the same name");
    }
    if ((work += task.length) > kMostWork) {
      refuse(record.place(task.spot), "the tasks up to here add up to more than a thousand years");
    }
    members.resize(steps.size());
    members[step].push_back(index);
  }
  return members;
}

void add_recorded_step(const RecordedTasks& record, const Members& members, Workload& workload) {
  Table ids;
  RecordedStep& facts = workload.steps.emplace_back();
  for (const NameIndex index : members) {
    const RecordedTask& task = record.tasks[index];
    ids.add_cell(record.ids[index]);
    facts.lengths.push_back(task.length);
    if (record.has_sizes) {
      facts.input_sizes.push_back(task.input_size);
      facts.output_sizes.push_back(task.output_size);
    }
  }
  const RecordedTask& longest =
      record.tasks[members[std::ranges::max_element(facts.lengths) - facts.lengths.begin()]];
  Items items;
  items.sources.emplace_back(std::move(ids));
  workload.job.steps.push_back({.name = std::string(record.step_names[longest.step]),
                                .each = std::make_shared<const Items>(std::move(items)),
                                .needs = {.cpus = longest.cpus},
                                .places = {{"", record.place(longest.spot)}}});
}

/// Each task waits for the next, and the last for the first.
std::vector<TaskIndex> find_task_cycle(const TaskGraph& graph) {
  std::vector<bool> is_stuck(graph.size(), true);
  for (const TaskIndex task : graph.order()) {
    is_stuck[task] = false;
  }
  // A stuck task has a stuck parent, so a walk from parent to parent must come round.
  std::vector<TaskIndex> walk;
  std::vector<bool> is_walked(graph.size());
  auto task = static_cast<TaskIndex>(std::find(is_stuck.begin(), is_stuck.end(), true) - is_stuck.begin());
  while (!is_walked[task]) {
    is_walked[task] = true;
    walk.push_back(task);
    const auto parents = graph.parents(task);
    task = *std::find_if(parents.begin(), parents.end(), [&](TaskIndex parent) { return is_stuck[parent]; });
  }
  return {std::ranges::find(walk, task), walk.end()};
}

[[noreturn]] void refuse_task_cycle(const RecordedTasks& record, const TaskGraph& graph,
                                    const std::vector<Members>& members) {
  constexpr std::size_t kMostNamed = 8;
  const std::vector<TaskIndex> cycle = find_task_cycle(graph);
  const auto index_of = [&](TaskIndex task) { return members[graph.step_of(task)][graph.position_of(task)]; };
  std::string names;
  for (std::size_t at = 0; at < std::min(cycle.size(), kMostNamed); ++at) {
    names += in_quotes(record.ids[index_of(cycle[at])]) + " after ";
  }
  if (cycle.size() > kMostNamed) {
    names += count_text(static_cast<std::int64_t>(cycle.size() - kMostNamed)) + " more after ";
  }
  const NameIndex first = index_of(cycle.front());
  refuse(record.place(record.tasks[first].spot),
         fmt::format("tasks wait for each other in a cycle: {}{}", names, in_quotes(record.ids[first])),
         "remove one of these dependencies");
}

}  // namespace

NameIndex RecordedTasks::find_or_add(std::string_view id, Spot spot) {
  if (std::ssize(id) > limits::kItem) {
    refuse(place(spot), "this id is longer than " + size_text(limits::kItem));
  }
  const NameIndex index = ids.add(id);
  if (index == tasks.size()) {
    if (index == kMostRecordedTasks || ids.text_size() > limits::kItemFile) {
      refuse(place(spot), fmt::format("there are more than {}, or {} of ids",
                                      count_text(kMostRecordedTasks, "task"), size_text(limits::kItemFile)));
    }
    tasks.push_back({.spot = spot});
  }
  return index;
}

std::optional<Duration> recorded_length(double seconds) {
  const std::chrono::duration<double> length(seconds);
  if (!std::isfinite(seconds) || seconds < 0 || length > std::chrono::years(10)) {
    return std::nullopt;
  }
  return std::chrono::round<Duration>(length);
}

Workload to_workload(RecordedTasks record, std::string name) {
  const std::vector<Members> members = group_into_steps(record);
  const bool has_arrivals =
      std::ranges::any_of(record.order, [&](NameIndex index) { return record.tasks[index].arrival > 0s; });
  Workload workload{.job = {.name = std::move(name)}};
  std::vector<std::size_t> counts;
  std::vector<Duration> arrivals;
  std::vector<TaskIndex> renumbered(record.tasks.size());
  TaskIndex next = 0;
  for (const Members& step : members) {
    add_recorded_step(record, step, workload);
    counts.push_back(step.size());
    for (const NameIndex index : step) {
      renumbered[index] = next++;
      if (has_arrivals) {
        arrivals.push_back(record.tasks[index].arrival);
      }
    }
  }
  for (TaskGraph::Edge& edge : record.edges) {
    edge = {.parent = renumbered[edge.parent], .child = renumbered[edge.child]};
  }
  workload.job.graph =
      std::make_shared<const TaskGraph>(counts, std::move(record.edges), std::move(arrivals));
  if (workload.job.graph->order().size() < workload.job.graph->size()) {
    refuse_task_cycle(record, *workload.job.graph, members);
  }
  return workload;
}

}  // namespace limber::formats
