#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scheduling/scheduler.hpp"

namespace limber::testing {

inline constexpr JobId kBoardJob{1};

/// A step of `tasks` tasks.
Step step_of(std::string name, std::uint32_t tasks, int cpus = 1, std::optional<Duration> estimate = {});
/// Task N of the graph is named "tN".
Job graph_job(const std::vector<std::size_t>& tasks_in_step, std::vector<TaskGraph::Edge> edges,
              std::vector<Duration> arrivals = {});

/// A scheduler with one job, whose every move is made by hand.
class Board {
 public:
  using Names = std::vector<std::string>;

  /// One pool, "pool", of workers with 8 cpus.
  static Site one_pool(std::optional<Duration> walltime = {});

  /// `restore` fills in what a step had finished before a restart.
  explicit Board(Job job, Site on = one_pool(), Experience experience = {},
                 std::function<void(StepIndex, Listing&)> restore = {});

  /// `life` is how long it can run tasks.
  WorkerId add_worker(int cpus, std::optional<Duration> life = {}, PoolIndex pool = 0,
                      int speed_thousandths = 1000);
  /// The tasks that are handed out, as "a[1]" and as "a[1] on w2".
  Names place();
  Names place_where();
  /// It took from its start until now.
  void end(const std::string& task, Outcome outcome = {});
  void end(const scheduling::Assignment& assignment, Outcome outcome = {});
  /// Time passes until the worker's end, when it stops its tasks and goes.
  void expire(WorkerId worker);

  const scheduling::Workflow& workflow() const { return scheduler.workflows().at(kBoardJob); }
  TaskCounts counts() const;
  const AttemptRecord& last_attempt() const { return std::get<AttemptRecord>(effects.records.back()); }

  Site site;
  scheduling::Scheduler scheduler;
  Effects effects;
  Time now;

 private:
  void list_reached();
  std::string name_of(const scheduling::Assignment& assignment) const;

  std::function<void(StepIndex, Listing&)> restore_;
  std::uint32_t last_worker_ = 0;
};

}  // namespace limber::testing
