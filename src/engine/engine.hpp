#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "engine/arbiter.hpp"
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
  };

  void on(const event::Tick& tick);
  void on(const event::JobSubmitted& submitted);
  void on(const event::ItemsListed& listed);
  void on(const event::StopAsked& stop);
  void on(const event::Heard& heard);
  void on(const event::LinkClosed& closed);
  void on(const event::Launched& launched);
  void on(const event::MachinesListed& listed);
  void on(const event::TerminationFailed& failed);

  void greet(LinkId link, const report::Hello& hello);
  void greet_deferred();
  void hear(WorkerId worker, LinkId link, const Report& report);
  void close_job(JobId id, JobState as);
  /// Those of them whose job is to stop at once.
  void stop_tasks(const std::vector<scheduling::Assignment>& assignments);
  void dispatch();
  void resize();
  void follow_up();
  void end_finished_jobs();
  void send(WorkerId worker, Order order);
  scheduling::Capacity capacity() const;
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

  /// The steps that each connected worker has been told of.
  std::map<WorkerId, std::set<StepKey>> defined_;
  /// Results to acknowledge on the next tick.
  std::map<LinkId, std::vector<AttemptId>> unacknowledged_;
  /// Workers that hold attempts which cannot be matched until the items now being listed are known.
  std::map<LinkId, report::Hello> deferred_;

  bool tick_is_due_ = true;
  Time resize_at_;
  Time resize_not_before_;
};

}  // namespace limber::engine
