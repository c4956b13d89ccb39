#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "estimate/step_times.hpp"
#include "model/effects.hpp"
#include "scheduling/fit.hpp"
#include "scheduling/graph_outline.hpp"
#include "scheduling/graph_progress.hpp"
#include "scheduling/ready_order.hpp"
#include "scheduling/task_table.hpp"

namespace limber::scheduling {

struct StepRun {
  enum class Phase {
    /// For the steps before it.
    kWaiting,
    kListing,
    kOpen,
    /// Later steps may run.
    kPassed,
    kFailed,
    kSkipped,
  };

  /// Of a task that has been stopped after a whole walltime, under this coordinator.
  struct Outlasting {
    int times = 0;
    /// The step's pools without those whose workers live no longer than its last did. Empty if no other can
    /// launch one.
    std::vector<PoolIndex> pools_left;
  };

  Phase phase = Phase::kWaiting;
  StepKey key{};
  std::vector<PoolIndex> pools;
  Bytes most_memory = 0;
  std::vector<PoolWalltime> walltimes;
  /// From when its items are listed.
  std::optional<TaskTable> tasks;
  std::shared_ptr<const StepDefinition> definition;
  /// Why its items could not be read.
  std::string problem;
  int lanes = 0;
  estimate::StepTimes times;
  /// Kept here until its items are listed.
  Priorities::OfStep priorities;
  /// Since when a worker has had room for its first ready task, and not the time.
  std::optional<Time> passed_over_since;
  std::map<Position, Outlasting> walltimes_outlasted;

  /// The start of its `after_each` chain, or itself.
  StepIndex items_from = 0;
  std::size_t steps_awaited = 0;
  std::vector<StepIndex> after_it;
  std::vector<StepIndex> after_each_of_it;
  /// At equal priority, steps of a lower rank are placed first.
  std::size_t rank = 0;

  bool has_ended() const { return phase >= Phase::kPassed; }
};

/// One job's progress: which steps are reached, and which tasks are ready. It knows nothing of workers.
class Workflow {
 public:
  Workflow(const event::JobSubmitted& submitted, const Site& site);

  JobId id() const { return id_; }
  const Job& job() const { return *job_; }
  const Goal& goal() const { return goal_; }
  void set_goal(const Goal& goal) { goal_ = goal; }
  /// What this run has seen of its steps.
  Experience experience() const;
  bool reruns_failed() const { return reruns_failed_; }
  const StepRun& step(StepIndex index) const { return steps_[index]; }
  const TaskTable& tasks(StepIndex index) const { return steps_[index].tasks.value(); }

  /// The steps that were reached since the last call.
  std::vector<effect::ListItems> take_reached();
  void open(StepIndex index, Result<Listing> listing);

  /// Lets in the tasks of a graph that have arrived. Returns when the next one does, or kNever.
  Time admit_arrivals(Time now);
  /// Nothing, and empty, without a graph.
  const std::optional<GraphProgress>& progress() const { return progress_; }
  const GraphOutline& outline() const { return outline_; }

  /// Ignored unless it is empty, or has an entry for each step.
  void prioritise(const std::vector<Priorities::OfStep>& priorities);
  /// Without the steps that are at their `max_parallel`.
  const ReadyOrder& ready_order() const { return ready_order_; }
  Turn turn_of(StepIndex index, Position position) const;
  /// Every step, by rank.
  const std::vector<StepIndex>& placement_order() const { return placement_order_; }
  /// The rank and index of each step with ready tasks.
  const std::set<std::pair<std::size_t, StepIndex>>& ready_steps() const { return ready_steps_; }
  /// Assigns a task that is ready.
  void take(StepIndex index, Position position);
  void note_passed_over(StepIndex index, Time now);
  std::optional<Position> position_of(StepIndex index, Serial serial);
  /// Assigns a task that a worker turns out to hold, unless that attempt is not wanted.
  bool adopt(StepIndex index, Position position, int attempt_number);
  /// For a task that was assigned and has no result.
  void put_back(StepIndex index, Position position, const std::optional<Setbacks>& setbacks = {});
  /// `length` is at speed 1, here and below.
  void finish(StepIndex index, Position position, bool ok, Duration length);
  void note_cut_off(StepIndex index, Position position, Duration length);
  /// Returns how often that has now happened to the task.
  int note_outlasted_walltime(StepIndex index, Position position, std::vector<PoolIndex> pools_left);

  void count_lane(StepIndex index, int change);
  int lanes() const { return lanes_; }
  int cpus_in_use() const { return cpus_in_use_; }
  /// How many more tasks `max_parallel` lets run at once: of the job, and of one step.
  std::int64_t room() const;
  std::int64_t room(StepIndex index) const;

  /// Nothing new starts from here on.
  void close() { closed_ = true; }
  bool is_closed() const { return closed_; }
  bool is_listing() const { return listing_ > 0; }
  bool has_ended() const { return first_unended_ == steps_.size(); }

  /// At speed 1: from its `estimate`, its history and what was measured.
  std::optional<Duration> expected_duration(StepIndex index) const;
  /// Nothing until the step's glob or file is read.
  std::optional<std::int64_t> known_tasks(StepIndex index) const;
  /// Until then, as many as in the earlier run, if there was one.
  std::optional<std::int64_t> expected_tasks(StepIndex index) const;
  StepStatus status(StepIndex index) const;
  /// Every task before this one, in the order of steps and items, is settled.
  TaskRef first_unsettled() const;

 private:
  std::optional<StepIndex> each_parent(StepIndex index) const;
  TaskState standing(StepIndex index, Position position) const;
  void rank_steps();
  void fill(StepIndex index, Listing listing);
  void set_state(StepIndex index, Position position, TaskState state);
  void settle(StepIndex index, Position position, TaskState state);
  void note_readiness(StepIndex index);
  void note_turn(StepIndex index);
  void end(StepIndex index, StepRun::Phase phase);
  void review(StepIndex index);
  void review_pending();

  void start_graph();
  void spread_through_graph();

  JobId id_;
  std::shared_ptr<const Job> job_;
  Goal goal_;
  bool reruns_failed_;
  std::vector<StepRun> steps_;
  std::vector<StepIndex> placement_order_;
  std::set<std::pair<std::size_t, StepIndex>> ready_steps_;
  ReadyOrder ready_order_;
  std::optional<GraphProgress> progress_;
  GraphOutline outline_;
  /// Tasks of the graph whose state may have to change.
  std::vector<TaskIndex> affected_;
  /// Steps whose phase may have to change. A list, since a chain of steps can be too long to recurse on.
  std::set<StepIndex> pending_;
  std::vector<effect::ListItems> reached_;
  std::size_t listing_ = 0;
  StepIndex first_unended_ = 0;
  int lanes_ = 0;
  int cpus_in_use_ = 0;
  bool closed_ = false;
};

}  // namespace limber::scheduling
