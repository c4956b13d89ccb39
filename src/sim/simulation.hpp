#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "model/workload.hpp"
#include "sim/journal.hpp"
#include "sim/pools.hpp"

namespace limber::sim {

/// What each task of a job truly does. The engine learns of it only from the workers' reports.
using TrueWork = std::function<Work(StepIndex, const pilot::Spawn&)>;

using Bug = std::function<void(Effects&)>;

struct Submission {
  std::shared_ptr<const Workload> workload;
  TrueWork work;
  Goal goal;
  std::shared_ptr<const Experience> experience;
};

/// The real engine and real pilots in virtual time, joined by an imagined network, journal and provider.
class Simulation {
 public:
  struct Options {
    std::uint64_t seed = 1;
    Delays delays;
    /// Without them there can be no restart.
    bool keeps_records = true;
  };

  struct StoredJob : Submission {
    std::vector<StepKey> keys;
    Time started;
    Duration elapsed_before{};
  };

  explicit Simulation(const Options& options);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  /// The engine is given the site and the policy as they are at start().
  Site& site() { return site_; }
  void set_policy(std::string text) { policy_ = std::move(text); }
  Delays& delays() { return options_.delays; }
  Faults& faults() { return faults_; }
  Hosts& hosts() { return hosts_; }
  /// It may change all that the engine asks for, which shows whether the checks would notice a bug there.
  void plant(Bug bug) { bug_ = std::move(bug); }
  void add_witness(Witness& witness) { witnesses_.push_back(&witness); }

  /// While the coordinator is down, it may replace a job. Steps then keep their keys by place.
  void submit(JobId id, Submission submission);
  void set_goal(JobId id, const Goal& goal);
  void set_max(PoolIndex pool, int max);
  void stop(JobId id, JobState as, bool at_once);

  /// Starts a coordinator, which resumes every job. The policy must be valid.
  void start();
  /// What it had not committed is lost.
  void crash();

  /// When something next happens, or kNever.
  Time next() const { return std::min(agenda_.next(), wake_at_); }
  void run_next();
  void run_until(Time when);

  Time now() const { return agenda_.now(); }
  bool is_up() const { return engine_ != nullptr; }
  /// Under this coordinator.
  bool has_ended(JobId id) const { return ended_.contains(id); }
  const engine::Engine& engine() const { return *engine_; }
  const Site& site() const { return site_; }
  const Hosts& hosts() const { return hosts_; }
  const Network& network() const { return network_; }
  const Journal& journal() const { return journal_; }
  const std::map<JobId, StoredJob>& jobs() const { return jobs_; }
  StepIndex step_of(StepKey key) const { return steps_by_key_[number(key) - 1]; }

 private:
  void hand_over(JobId id);
  void tell(const Event& event);
  /// Dropped if the coordinator crashes first.
  template <typename Action>
  void later(Duration delay, Action action);
  void answer(Duration delay, Event event);
  void commit(const std::vector<Record>& records);
  void act(Effect& effect);

  void perform(effect::Send& send);
  void perform(const effect::CloseLink& close);
  void perform(const effect::Launch& launch);
  void perform(const effect::ListMachines& list);
  void perform(const effect::Terminate& terminate);
  void perform(const effect::ListItems& list);
  void perform(const effect::RunSearch& search);
  void perform(const effect::EndJob& end) { ended_.insert(end.job); }

  Options options_;
  Site site_;
  std::string policy_ = "auto";
  Faults faults_;
  Bug bug_;
  Witnesses witnesses_;
  Agenda agenda_;
  Network network_;
  Hosts hosts_;
  Pools pools_;
  Journal journal_;
  std::map<JobId, StoredJob> jobs_;
  /// By key, from 1.
  std::vector<StepIndex> steps_by_key_;

  std::unique_ptr<engine::Engine> engine_;
  std::uint32_t epoch_ = 0;
  std::set<JobId> ended_;
  Time wake_at_ = kNever;
  std::optional<Time> last_alive_;
  /// Ticks in a row with neither time nor anything else between them.
  int idle_ticks_ = 0;
};

}  // namespace limber::sim
