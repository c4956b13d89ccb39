#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/checks.hpp"
#include "sim/simulation.hpp"

namespace limber::testing {

Money money(double amount);
inline double amount(Money sum) {
  return static_cast<double>(sum.millionths) / 1e6;
}

struct TypeSketch {
  std::string name;
  int cpus = 1;
  Bytes memory = 8 * kGiB;
  double price = 0;
  double speed = 1;
};

struct PoolSketch {
  std::string name = "pool";
  int cpus = 1;
  Bytes memory = 8 * kGiB;
  double price = 0;
  Duration boot{};
  int min = 0;
  int max = 100;
  int initial = 0;
  /// In place of `cpus`, `memory` and `price`.
  std::vector<TypeSketch> types;
  Billing billing;
  std::optional<Duration> walltime;
  std::optional<LaunchRate> launch_rate;
  Duration lease = kDefaultLease;
  PoolBehaviour behaviour;
  /// `is_never_silent` makes days pass quickly.
  ProviderTraits traits{.list_every = 30s, .list_gap = 10ms};
};

/// A task of a graph. Those of one step need the same cpus.
struct TaskSketch {
  std::string name;
  Duration length{};
  std::vector<std::string> parents;
  std::string step = "work";
  int cpus = 1;
  Duration arrival{};
  Bytes input_size = 0;
};

Workload graph_of(const std::vector<TaskSketch>& tasks);

/// Builds a sim::Simulation, and fails the test whenever sim::Checks finds a promise broken.
///
/// A task's `run` is read as pairs of words: `sleep 10m`, `exit 1`, `use 2G` (of memory), and `flaky 3`
/// (fails before its third attempt).
class World : private sim::Witness {
 public:
  using Launches = sim::Faults::Launches;

  /// A task's process, from start to end.
  struct Run {
    std::string task;
    JobId job{};
    WorkerId worker{};
    Attempt attempt;
    Time started;
    std::optional<Time> signalled;
    std::optional<Time> ended;
    bool was_killed = false;
    bool ok = false;
  };

  explicit World(std::uint64_t seed = 1);

  // Before it runs, or while the coordinator is down.
  World& pool(const PoolSketch& sketch);
  World& site(const std::string& yaml);
  World& policy(std::string text);
  /// For the jobs that are submitted from now on.
  World& experience(Experience earlier);
  /// A change of a pool's `behaviour` holds at once.
  Site& site() { return simulation_.site(); }

  // At any time, and for every job. A deadline counts from time zero.
  World& deadline(Duration deadline);
  World& budget(double amount);
  World& prefer(Prefer prefer);
  World& goal(const Goal& goal);
  void set_max(int max, PoolIndex pool = 0) { simulation_.set_max(pool, max); }

  /// Submits a job whose file has these `steps`; or replaces one while the coordinator is down.
  World& job(const std::string& steps, std::optional<JobId> replaces = {},
             const std::function<void(Job&)>& adjust = {});
  World& tasks(int count, Duration each);
  /// Its tasks last as in `limber simulate`.
  World& workload(Workload workload);
  World& graph(const std::vector<TaskSketch>& tasks) { return workload(graph_of(tasks)); }

  void run_for(Duration duration);
  /// Until every job has ended and every machine is gone.
  void finish(Duration within = 48h);

  void stop(JobState as, bool at_once) { simulation_.stop(JobId{1}, as, at_once); }
  void crash() { simulation_.crash(); }
  /// As `limber resume`.
  void restart() { simulation_.start(); }
  void start_worker_by_hand(int cpus);
  void kill_worker(WorkerId worker) { simulation_.hosts().power_off(host_of(worker)); }
  void tell_worker_to_end(WorkerId worker) { simulation_.hosts().tell_to_end(host_of(worker)); }
  void reclaim(WorkerId worker, Duration notice) { simulation_.hosts().reclaim(host_of(worker), notice); }
  /// Silently, in both directions.
  void cut_link(WorkerId worker, Duration duration) { simulation_.hosts().cut(host_of(worker), duration); }
  void set_launches(Launches launches) { faults().launches = launches; }
  void refuse_launches(launch::Refused refusal);
  void set_listings_fail(bool fail) { faults().failed_listings = fail ? sim::kAlways : 0; }
  /// Listings show the machines of this long ago.
  void set_listing_age(Duration age) { faults().listing_age = age; }
  void set_latency(Duration latency) { simulation_.delays().message = latency; }
  sim::Delays& delays() { return simulation_.delays(); }
  /// The rest: a ceiling on queued machines, refused terminations, and faults by chance.
  sim::Faults& faults() { return simulation_.faults(); }

  Time now() const { return simulation_.now(); }
  bool is_down() const { return !simulation_.is_up(); }
  const engine::Engine& engine() const { return simulation_.engine(); }
  JobStatus status(JobId job = JobId{1}) const { return engine().status(job, now()); }
  /// From the machines' lives, whatever the engine believes.
  Money true_bill(JobId job = JobId{1}) const { return checks_.true_bill(job); }
  /// Of every machine that there has been.
  const std::vector<sim::Life>& lives() const { return simulation_.hosts().lives(); }
  /// Calls to the provider.
  int launches() const { return static_cast<int>(launch_times_.size()); }
  const std::vector<Time>& launch_times() const { return launch_times_; }
  /// Those whose machine is up.
  std::vector<WorkerId> workers() const;
  const std::vector<Run>& runs() const { return runs_; }
  std::vector<Run> runs_of(const std::string& task) const;
  int kills() const;
  const std::vector<AttemptRecord>& recorded() const { return simulation_.journal().attempts(); }
  const std::vector<DecisionRecord>& decisions() const { return simulation_.journal().decisions(); }
  std::vector<std::string> warnings() const;

  template <typename Kind>
  std::vector<Kind> notices() const {
    std::vector<Kind> found;
    for (const Notice& notice : notices_) {
      if (const auto* kind = std::get_if<Kind>(&notice)) {
        found.push_back(*kind);
      }
    }
    return found;
  }

 private:
  void on_notice(const Notice& notice) override { notices_.push_back(notice); }
  void on_launch(const effect::Launch& /*launch*/) override { launch_times_.push_back(now()); }
  void on_start(sim::HostId host, const pilot::Spawn& spawn) override;
  void on_signal(AttemptId attempt) override { runs_[places_.at(attempt)].signalled = now(); }
  void on_end(sim::HostId host, const Attempt& attempt, const Outcome& outcome) override;

  World& submit(sim::Submission submission, std::optional<JobId> replaces);
  sim::HostId host_of(WorkerId worker) const;

  std::uint64_t seed_;
  sim::Simulation simulation_;
  sim::Checks checks_;
  Goal goal_;
  std::shared_ptr<const Experience> experience_;
  bool has_started_ = false;

  std::vector<Time> launch_times_;
  std::vector<Run> runs_;
  /// Places in `runs_`.
  std::map<AttemptId, std::size_t> places_;
  std::vector<Notice> notices_;
};

}  // namespace limber::testing
