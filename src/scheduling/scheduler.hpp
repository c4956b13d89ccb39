#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/priorities.hpp"
#include "scheduling/placement.hpp"
#include "scheduling/slots.hpp"
#include "scheduling/verdict.hpp"
#include "scheduling/workflow.hpp"

namespace limber::scheduling {

/// Decides which task goes to which worker, and what each attempt means for its task. It tells workers
/// nothing itself; the engine does.
class Scheduler {
 public:
  /// `pool_count` includes the pool of workers started by hand.
  Scheduler(std::size_t pool_count, std::uint32_t epoch);

  Workflow& add_job(const event::JobSubmitted& submitted, const Site& site);
  Workflow& workflow(JobId job) { return workflows_.at(job); }
  const std::map<JobId, Workflow>& workflows() const { return workflows_; }
  const Slots& slots() const { return slots_; }

  /// A worker has connected, holding these attempts. What it no longer holds is ready again. Returns the
  /// attempts that are not wanted. Until those have ended nothing is placed, since they may be writing the
  /// very files that their successors will.
  std::vector<AttemptId> attach(WorkerId worker, PoolIndex pool, const MachineType& type,
                                const std::vector<Attempt>& held, Time now, Effects& effects);
  /// Its connection is gone. It keeps its tasks.
  void detach(WorkerId worker);
  void set_open(WorkerId worker, bool is_open) { slots_.set_open(worker, is_open); }
  /// When it will stop its tasks. From now on it gets only those that are likely to end by then.
  void set_end(WorkerId worker, Time ends_at) { slots_.set_end(worker, ends_at); }
  /// These, and no others, get no new task. Returns those that are to be sent a Recall, since they have just
  /// begun to rest and hold prefetched tasks.
  std::vector<WorkerId> set_resting(const std::vector<WorkerId>& workers);
  /// Replaces the job's earlier priorities.
  void prioritise(const Priorities& priorities);
  /// Lets in the tasks that have arrived. Returns when the next one does, or kNever.
  Time admit_arrivals(Time now);
  /// Its running tasks end with `outcome`.
  void remove_worker(WorkerId worker, const Outcome& outcome, Blame blame, Time now, Effects& effects);

  /// Fills free slots, sharing cpus evenly between jobs, and then prefetches.
  std::vector<Assignment> place(Time now, Effects& effects);
  void finished(WorkerId worker, const report::Finished& report, Time now, Effects& effects);
  void gave_back(WorkerId worker, const std::vector<AttemptId>& attempts, Time now, Effects& effects);

  std::vector<Assignment> assignments_on(WorkerId worker) const;
  /// Every attempt of the job that a worker holds.
  std::vector<Assignment> assignments_of(JobId job) const;
  /// Tasks of the job that have failed under this coordinator.
  std::int64_t failures(JobId job) const;

 private:
  void prefetch(WorkerId worker, AttemptId lane_id, Time now, Effects& effects,
                std::vector<Assignment>& placed);
  Assignment assign(Workflow& workflow, const Match& match, std::optional<AttemptId> lane, Time now,
                    Effects& effects);
  void push(const Assignment& assignment, Time now, Effects& effects);
  void erase(const Assignment& assignment, Time now, Effects& effects);
  void put_back(const Assignment& assignment, Time now, Effects& effects);
  void on_ended(const Assignment& assignment, const Outcome& outcome, Time now, Effects& effects);
  void cut_off(const Assignment& assignment, Outcome outcome, Blame blame, Time now, Effects& effects);
  Judgement judge_attempt(const Assignment& assignment, const Outcome& outcome, Blame blame) const;
  void conclude(const Assignment& assignment, const Outcome& outcome, const Judgement& judgement, Time now,
                Effects& effects);
  bool is_from_earlier_epoch(AttemptId attempt) const;
  std::optional<TaskRef> locate(TaskKey key);

  std::map<JobId, Workflow> workflows_;
  std::map<StepKey, std::pair<JobId, StepIndex>> steps_by_key_;
  std::map<JobId, std::int64_t> failures_;
  Slots slots_;
  /// Sorted.
  std::vector<WorkerId> resting_;
  std::map<AttemptId, WorkerId> unwanted_;
  /// Lanes that began or moved on since the last pass. Only these are topped up, so that what a stalled lane
  /// gives back does not return to it.
  std::set<std::pair<WorkerId, AttemptId>> moving_lanes_;
  std::uint64_t last_attempt_;
};

}  // namespace limber::scheduling
