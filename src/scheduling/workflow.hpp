#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/effects.hpp"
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

  Phase phase = Phase::kWaiting;
  StepKey key{};
  std::vector<PoolIndex> pools;
  Bytes most_memory = 0;
  /// From when its items are listed.
  std::optional<TaskTable> tasks;
  std::shared_ptr<const StepDefinition> definition;
  /// Why its items could not be read.
  std::string problem;
  int lanes = 0;
  /// The mean wall time of its tasks, weighted to the latest.
  std::optional<Duration> measured;
  int measurements = 0;

  std::size_t steps_awaited = 0;
  std::vector<StepIndex> after_it;
  std::vector<StepIndex> after_each_of_it;
  /// Steps of a lower rank are placed first.
  std::size_t rank = 0;
  /// The next rank whose step needs other resources or pools.
  std::size_t next_unlike_rank = 0;

  bool has_ended() const { return phase >= Phase::kPassed; }
};

/// One job's progress: which steps are reached, and which tasks are ready. It knows nothing of workers.
class Workflow {
 public:
  Workflow(const event::JobSubmitted& submitted, const Site& site);

  JobId id() const { return id_; }
  const Job& job() const { return *job_; }
  bool reruns_failed() const { return reruns_failed_; }
  const StepRun& step(StepIndex index) const { return steps_[index]; }
  const TaskTable& tasks(StepIndex index) const { return steps_[index].tasks.value(); }

  /// The steps that were reached since the last call.
  std::vector<effect::ListItems> take_reached();
  void open(StepIndex index, Result<Listing> listing);

  /// Every step, by rank.
  const std::vector<StepIndex>& placement_order() const { return placement_order_; }
  /// The rank and index of each step with ready tasks.
  const std::set<std::pair<std::size_t, StepIndex>>& ready_steps() const { return ready_steps_; }
  Position take(StepIndex index, Wants wants);
  std::optional<Position> position_of(StepIndex index, Serial serial);
  /// Assigns a task that a worker turns out to hold, unless that attempt is not wanted.
  bool adopt(StepIndex index, Position position, int attempt_number);
  /// For a task that was assigned and has no result.
  void put_back(StepIndex index, Position position, const std::optional<Setbacks>& setbacks = {});
  void finish(StepIndex index, Position position, const Outcome& outcome);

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
  bool has_ended() const { return ended_ == steps_.size(); }

  /// What was measured, or else the step's `estimate`.
  std::optional<Duration> expected_duration(StepIndex index) const;
  /// Unknown until the step's glob or file is read.
  std::optional<std::int64_t> expected_tasks(StepIndex index) const;
  StepStatus status(StepIndex index) const;
  /// Every task before this one, in the order of steps and items, is settled.
  TaskRef first_unsettled() const;

 private:
  std::optional<StepIndex> each_parent(StepIndex index) const;
  void rank_steps();
  void set_state(StepIndex index, Position position, TaskState state);
  void settle(StepIndex index, Position position, TaskState state);
  void note_readiness(StepIndex index);
  void end(StepIndex index, StepRun::Phase phase);
  void review(StepIndex index);
  void review_pending();

  JobId id_;
  std::shared_ptr<const Job> job_;
  bool reruns_failed_;
  std::vector<StepRun> steps_;
  std::vector<StepIndex> placement_order_;
  std::set<std::pair<std::size_t, StepIndex>> ready_steps_;
  /// Steps whose phase may have to change. A list, since a chain of steps can be too long to recurse on.
  std::set<StepIndex> pending_;
  std::vector<effect::ListItems> reached_;
  std::size_t listing_ = 0;
  std::size_t ended_ = 0;
  int lanes_ = 0;
  int cpus_in_use_ = 0;
  bool closed_ = false;
};

}  // namespace limber::scheduling
