#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "pilot/pilot.hpp"

namespace limber::testing {

struct PoolSketch {
  std::string name = "pool";
  int cpus = 1;
  Bytes memory = 8 * kGiB;
  double price = 0;
  Duration boot{};
  int min = 0;
  int max = 100;
};

/// The real engine and real pilots in virtual time, joined by an imagined network, disk and provider. It
/// fails the test whenever a promise is broken: two results for a task, a start before its parents' end, a
/// worker or a `max_parallel` overfilled, a pool above its `max`, a launch that is not on disk.
///
/// A task's `run` is read as pairs of words: `sleep 10m`, `exit 1`, `use 2G` (of memory), and `flaky 3`
/// (fails before its third attempt).
class World {
 public:
  enum class Launches { kWork, kAreRefused, kAreNotAnswered, kNeverCall };

  /// A task's process, from start to end.
  struct Run {
    std::string task;
    JobId job{};
    WorkerId worker{};
    Attempt attempt;
    Time started;
    std::optional<Time> ended;
    bool was_killed = false;
    bool ok = false;
  };

  World() = default;
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  // Before it runs, or while the coordinator is down.
  World& pool(const PoolSketch& sketch);
  World& site(const std::string& yaml);
  World& policy(std::string text);
  Site& site() { return site_; }

  /// Submits a job whose file has these `steps`; or replaces one while the coordinator is down.
  World& job(const std::string& steps, std::optional<JobId> replaces = {},
             const std::function<void(Job&)>& adjust = {});
  World& tasks(int count, Duration each);

  void run_for(Duration duration);
  /// Until every job has ended and every machine is gone.
  void finish();

  void stop(JobState as, bool at_once);
  void crash();
  void restart();
  void start_worker_by_hand(int cpus);
  void kill_worker(WorkerId worker);
  void tell_worker_to_end(WorkerId worker);
  /// Silently, in both directions.
  void cut_link(WorkerId worker, Duration duration);
  void set_launches(Launches launches) { launches_ = launches; }
  void set_listings_fail(bool fail) { listings_fail_ = fail; }
  void set_latency(Duration latency) { latency_ = latency; }

  Time now() const { return now_; }
  bool is_down() const { return !engine_.has_value(); }
  JobStatus status(JobId job = JobId{1}) const { return engine_->status(job, now_); }
  /// Calls to the provider.
  int launches() const { return static_cast<int>(launch_times_.size()); }
  const std::vector<Time>& launch_times() const { return launch_times_; }
  /// Those whose machine is up.
  std::vector<WorkerId> workers() const;
  const std::vector<Run>& runs() const { return runs_; }
  std::vector<Run> runs_of(const std::string& task) const;
  int kills() const;
  const std::vector<AttemptRecord>& recorded() const { return disk_.attempts; }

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
  struct Machine {
    WorkerId worker{};
    /// Nothing for one that was started by hand.
    std::optional<std::string> pool;
    Resources size;
    pilot::Pilot pilot;
    bool is_up = true;
    std::optional<LinkId> link;
    Time cut_until;
    Time wake_at = kNever;
    /// Places in `runs_`, and the memory that each uses.
    std::map<AttemptId, std::pair<std::size_t, Bytes>> running;
  };

  struct Disk {
    std::vector<AttemptRecord> attempts;
    std::set<TaskKey> results;
    std::map<WorkerId, WorkerRecord> workers;
    std::map<StepKey, std::map<Item, Serial>> serials;
    std::optional<Time> last_write;
  };

  void at(Time when, std::function<void()> action);
  /// Dropped if the coordinator crashes first.
  void at_coordinator(Duration delay, std::function<void()> action);
  void start_engine();

  void to_engine(const Event& event);
  void commit(const std::vector<Record>& records);
  void act(const Effect& effect);
  void launch(const effect::Launch& launch);
  void list_machines(PoolIndex pool);
  Listing list_items(const effect::ListItems& list);

  Machine& boot(std::optional<WorkerId> worker, std::optional<std::string> pool, Resources size,
                Duration lease, Duration delay);
  Machine& machine_of(WorkerId worker);
  void to_pilot(Machine& machine, const pilot::Event& event);
  void act(Machine& machine, const pilot::Effect& effect);
  void dial(Machine& machine);
  void hang_up(Machine& machine);
  void power_off(Machine& machine);
  void spawn(Machine& machine, const pilot::Spawn& spawn);
  void end_run(Machine& machine, AttemptId attempt, Outcome outcome);
  void check_start(const Machine& machine, const pilot::Spawn& spawn) const;

  Site site_;
  std::string policy_ = "auto";
  std::map<JobId, event::JobSubmitted> jobs_;
  Launches launches_ = Launches::kWork;
  bool listings_fail_ = false;
  Duration latency_ = 1ms;

  Time now_;
  std::multimap<Time, std::function<void()>> agenda_;
  std::optional<engine::Engine> engine_;
  std::uint32_t epoch_ = 0;
  Time engine_wake_at_ = kNever;
  Disk disk_;
  std::vector<std::unique_ptr<Machine>> machines_;
  std::map<LinkId, Machine*> links_;
  std::uint64_t last_link_ = 0;
  std::uint32_t last_key_ = 0;

  std::vector<Time> launch_times_;
  std::vector<Run> runs_;
  /// For each step, the items of tasks that ended well.
  std::map<StepKey, std::set<Serial>> succeeded_;
  std::vector<Notice> notices_;
};

}  // namespace limber::testing
