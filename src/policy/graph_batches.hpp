#pragma once

#include <vector>

#include "model/task_graph.hpp"
#include "policy/job_reading.hpp"

// The batches of a job with a TaskGraph.
namespace limber::policy {

/// One for each task.
void add_graph_tasks(JobReading& reading);

/// A graph that is too large for that, with the tasks of one step and of about one depth in one group.
class GraphGroups {
 public:
  explicit GraphGroups(const TaskGraph& graph);

  void add_to(JobReading& reading) const;

 private:
  struct Group {
    StepIndex step = 0;
    std::int64_t tasks = 0;
    /// How many of its tasks may follow one another.
    std::int64_t depth = 1;
    /// Earlier groups, and how many edges come from each.
    std::vector<std::pair<std::uint32_t, std::int64_t>> parents;
  };

  /// By group: the tasks that wait for others, and those that wait for nothing.
  struct Counts {
    std::vector<std::int64_t> blocked;
    std::vector<std::int64_t> free;
  };

  Counts count_tasks(const JobReading& reading) const;

  /// Parents first.
  std::vector<Group> groups_;
  std::vector<std::uint32_t> group_of_;
};

}  // namespace limber::policy
