#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "engine/arbiter.hpp"
#include "engine/pacer.hpp"
#include "fleet/fleet.hpp"
#include "model/effects.hpp"
#include "policy/policy.hpp"
#include "scheduling/forecast.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// The coordinator's decisions. Decides; never acts. The same events always give the same effects.
class Engine {
 public:
  /// `epoch` is higher than that of any earlier coordinator of the journal.
  Engine(Site site, std::unique_ptr<policy::Policy> policy, std::uint32_t epoch,
         const fleet::Inheritance& inheritance, Time now);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  Effects handle(Time now, const Event& event);

  const Site& site() const { return site_; }
  const Job& job(JobId id) const { return scheduler_.workflows().at(id).job(); }
  Item item(TaskRef task) const;
  JobStatus status(JobId id, Time now) const;
  /// Also of a job that was not submitted to this engine.
  Bill bill(JobId id, Time now) const { return fleet_.bill(id, now); }
  /// Every task of the job before this one, in the order of steps and items, is settled.
  TaskRef first_unsettled(JobId id) const { return scheduler_.workflows().at(id).first_unsettled(); }
  /// What this run has seen of the job's steps and of boots.
  Experience experience(JobId id) const;
  Result<std::string> why_waiting(TaskRef task, Time now) const;
  /// No job is running, and no worker is left.
  bool is_idle() const;

 private:
  struct JobRun {
    Time started;
    Time submitted;
    Duration elapsed_before{};
    /// What it ends as, if it is stopped before its last task.
    std::optional<JobState> stopped_as;
    /// Its running tasks are to be stopped, wherever they turn up.
    bool stops_at_once = false;
    /// When its last task ended. Its workers may take a moment longer.
    std::optional<Time> work_ended;
    JobState state = JobState::kRunning;
    std::optional<Money> cost_to_finish;
    std::optional<Money> budget_to_finish;
  };

  void on(const event::Tick& tick);
  void on(const event::JobSubmitted& submitted);
  void on(const event::ItemsListed& listed);
  void on(const event::StopAsked& stop);
  void on(const event::GoalChanged& changed);
  void on(const event::MaxChanged& changed);
  void on(const event::SearchEnded& ended);
  void on(const event::Heard& heard);
  void on(const event::LinkClosed& closed);
  void on(const event::Launched& launched);
  void on(const event::MachinesListed& listed);
  void on(const event::TerminationFailed& failed);

  void note(Pacer::News news);
  void follow_up();
  Time next_tick() const;
  void record_resizes();
  void record_warnings();
  void record_decision(JobId job, std::string why);

  // Workers.
  void greet(LinkId link, const report::Hello& hello);
  void greet_deferred();
  void hear(WorkerId worker, LinkId link, const Report& report);
  void dispatch();
  void send(WorkerId worker, Order order);

  // The policy.
  void plan_and_dispatch();
  bool open_pools();
  void resize();
  void consult_policy(JobId payer);
  void hold_budgets();
  std::int64_t outlook_size() const;
  scheduling::Capacity capacity() const;

  // Jobs.
  void close_job(JobId id, JobState as);
  /// Those of them whose job is to stop at once.
  void stop_tasks(const std::vector<scheduling::Assignment>& assignments);
  void stop_jobs_out_of_money();
  void end_finished_jobs();
  void price_the_rest(JobId id, JobRun& run);
  std::optional<bool> deadline_met(JobId id, Time now) const;
  std::vector<PoolStatus> pool_statuses() const;
  bool is_listing() const;
  /// The oldest job that may still start a task.
  std::optional<JobId> job_with_work() const;

  Site site_;
  std::unique_ptr<policy::Policy> policy_;
  Time now_;
  Effects effects_;
  scheduling::Scheduler scheduler_;
  fleet::Fleet fleet_;
  Arbiter arbiter_;
  std::map<JobId, JobRun> jobs_;

  /// The steps that each connected worker has been told of. Never iterated.
  std::unordered_map<WorkerId, std::set<StepKey>> defined_;
  /// Results to acknowledge on the next tick.
  std::map<LinkId, std::vector<AttemptId>> unacknowledged_;
  /// Workers that hold attempts which cannot be matched until the items now being listed are known.
  std::map<LinkId, report::Hello> deferred_;

  bool tick_is_due_ = true;
  /// When the last call asked for a tick.
  Time promised_tick_ = kNever;
  Time next_arrival_ = kNever;
  /// No task is handed out before then.
  std::optional<Time> dispatch_from_;
  Pacer pacer_;
  /// Tasks have been listed that the policy has not yet put in order.
  bool has_unranked_tasks_ = false;
  /// A job's first tasks wait for the policy's first plan, but only until then.
  std::optional<Time> first_plan_by_;
  bool awaits_first_tasks_ = false;
  bool is_searching_ = false;
  std::vector<WorkerId> resting_;
  std::set<std::string> warned_;
};

}  // namespace limber::engine
