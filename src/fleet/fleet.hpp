#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/launch_gate.hpp"
#include "fleet/ledger.hpp"
#include "model/effects.hpp"

namespace limber::fleet {

struct Worker {
  enum class Phase {
    kBooting,
    kReady,
    /// Closed to new work, and asked to say when it has none.
    kDraining,
    /// Released or lost. It counts against `max` until a listing shows that its machine is gone.
    kEnded,
  };

  WorkerRecord record;
  PoolIndex pool = 0;
  Phase phase = Phase::kBooting;
  std::optional<LinkId> link;
  /// It is given up if it has not been heard by then.
  Time deadline = kNever;
  /// It is given up then, whatever it says.
  Time ultimatum = kNever;
  /// A complete listing that is asked for from then on must show it. kNever while the launch call is out.
  Time listable_from = kNever;
  Time terminate_again_at;
  /// An earlier coordinator knew it, and it has not called this one yet.
  bool is_inherited = false;
};

struct PoolState {
  /// By Worker::Phase.
  std::map<Worker::Phase, int> workers;
  LaunchGate gate;
  /// Request to ready: the site's guess, then the mean of what was seen.
  Duration boot{};
  int boots_seen = 0;

  /// When the listing that is now out was asked for.
  std::optional<Time> listing_since;
  Time list_at = kNever;
  /// Grows from ProviderTraits::list_gap to list_every after each thing that is worth a quick look.
  Duration list_pause{};
  /// Machines with our tags that are no worker's, and since when.
  std::map<std::string, Time> strays;
  /// After a restart: no complete listing has come yet.
  bool is_unsurveyed = false;
  std::string termination_problem;

  int count(Worker::Phase phase) const;
  /// Booting or ready.
  int active() const;
  /// All that count against `max`.
  int held() const;
};

/// What an earlier coordinator left.
struct Inheritance {
  std::vector<WorkerRecord> workers;
  /// When it last wrote to the journal. Nothing on a first run.
  std::optional<Time> last_alive;
};

/// The life of every worker, from the intent to launch it until its machine is known to be gone. It knows
/// nothing of tasks. Workers that were started by hand are in the pool just past the site's last.
class Fleet {
 public:
  /// The site must have the pool of each inherited worker that is not gone, and outlive the fleet.
  Fleet(const Site& site, const Inheritance& inheritance, Time now, Effects& effects);

  const std::map<WorkerId, Worker>& workers() const { return workers_; }
  const PoolState& pool(PoolIndex index) const { return pools_[index]; }
  PoolIndex manual_pool() const { return site_.pools.size(); }
  std::optional<WorkerId> worker_on(LinkId link) const;
  Bill bill(JobId job, Time now) const;
  /// No machine is left, or none that can be ended.
  bool is_empty() const;
  /// After a restart, workers may hold tasks that look ready. Nothing should be decided until they have
  /// called, or are gone, or have had their chance.
  bool is_recovering() const { return recovering_until_.has_value(); }

  void request(PoolIndex pool, const MachineType& type, JobId payer, const std::string& why, Time now,
               Effects& effects);
  /// Kills no work: a ready worker ends only once it has said that it has none.
  void release(WorkerId id, const std::string& why, bool is_busy, Time now, Effects& effects);
  /// Ends it at `when`, if it has not ended by then.
  void give_ultimatum(WorkerId id, Time when);

  /// Nothing if the caller is turned away. One started by hand is billed to `payer`, and needs one.
  std::optional<WorkerId> on_hello(LinkId link, const report::Hello& hello, std::optional<JobId> payer,
                                   Time now, Effects& effects);
  void on_heard(WorkerId id, Time now);
  void on_leaving(WorkerId id, Time now);
  void on_drained(WorkerId id, Time now, Effects& effects);
  void on_link_closed(LinkId link, Time now);

  void on_launched(const event::Launched& launched, Time now, Effects& effects);
  void on_listed(const event::MachinesListed& listed, Time now, Effects& effects);
  void on_termination_failed(const event::TerminationFailed& failed);

  /// Acts on deadlines, and asks for the listings that are due.
  void tick(Time now, Effects& effects);
  Time wake_at() const;

  /// The workers that have ended since the last call, and why.
  std::vector<notice::WorkerEnded> take_ended();

 private:
  Worker& add(WorkerRecord record, PoolIndex pool, Worker::Phase phase);
  void inherit(const WorkerRecord& record, Time now, Effects& effects);
  Worker* find_caller(const report::Hello& hello);
  Worker& admit_manual(const report::Hello& hello, JobId payer, Time now, Effects& effects);
  void become_ready(Worker& worker, const report::Hello& hello, Time now, Effects& effects);
  void set_phase(Worker& worker, Worker::Phase phase);
  void set_deadline(Worker& worker, Time when);
  void unlink(Worker& worker);
  void end(Worker& worker, bool released, const std::string& why, Time now, Effects& effects);
  void fail_launch(PoolIndex pool, const std::string& why, Time now, Effects& effects);
  void forget(WorkerId id, Effects& effects);
  void check_deadlines(Time now, Effects& effects);
  void give_up_on(Worker& worker, Time now, Effects& effects);
  void review_recovery(Time now);

  // The reconciler.
  void look_soon(PoolIndex pool, Time now);
  void terminate(Worker& worker, Time now, Effects& effects);
  void reconcile_present(PoolIndex pool, const Inventory& inventory, Time now, Effects& effects);
  void reconcile_absent(PoolIndex pool, const Inventory& inventory, Time asked_at, Time now,
                        Effects& effects);
  void warn_of_survivor(PoolIndex pool, const std::string& provider_id, Effects& effects) const;

  const Site& site_;
  std::vector<PoolState> pools_;
  std::map<WorkerId, Worker> workers_;
  std::map<LinkId, WorkerId> links_;
  Ledger ledger_;
  std::uint32_t last_id_ = 0;
  std::optional<Time> last_alive_;
  std::optional<Time> recovering_until_;
  /// No later than the earliest deadline. Heartbeats only move deadlines away, so they need not touch it.
  Time check_at_ = kNever;
  std::vector<notice::WorkerEnded> ended_;
};

}  // namespace limber::fleet
