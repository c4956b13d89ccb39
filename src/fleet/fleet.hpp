#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "fleet/boot_times.hpp"
#include "fleet/launch_gate.hpp"
#include "fleet/ledger.hpp"
#include "fleet/worker.hpp"
#include "model/effects.hpp"

namespace limber::fleet {

struct PoolState {
  /// By Worker::Phase.
  std::array<int, 4> workers{};
  LaunchGate gate;
  BootTimes boots;
  /// How often the wait for a first call has been doubled, since none came in time.
  int join_doublings = 0;
  Time join_doubled_at = Time::min();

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

  int count(Worker::Phase phase) const { return workers.at(static_cast<std::size_t>(phase)); }
  int& count(Worker::Phase phase) { return workers.at(static_cast<std::size_t>(phase)); }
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

struct Request {
  PoolIndex pool = 0;
  /// A place in Pool::types.
  std::size_t type = 0;
  JobId payer{};
  std::string why;
  /// See ProviderTraits::starts_warm.
  bool is_warm = false;
};

struct Departure {
  notice::WorkerEnded notice;
  /// Its walltime ended, or its machine was taken back with notice.
  bool has_expired = false;
};

/// Workers that came or went for one reason.
struct Resize {
  DecisionRecord record;
  /// They were lost or refused, which no one decided.
  bool is_mishap = false;
};

/// The life of every worker, from the intent to launch it until its machine is known to be gone. It knows
/// nothing of tasks. Workers that were started by hand are in the pool just past the site's last.
class Fleet {
 public:
  /// The site must have the pool of each inherited worker that is not gone, and outlive the fleet.
  Fleet(const Site& site, const Inheritance& inheritance, Time now, Effects& effects);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  const std::map<WorkerId, Worker>& workers() const { return workers_; }
  const Worker& worker(WorkerId id) const { return *by_id_.at(id); }
  const PoolState& pool(PoolIndex index) const { return pools_[index]; }
  PoolIndex manual_pool() const { return site_.pools.size(); }
  std::optional<WorkerId> worker_on(LinkId link) const;
  /// Booting or ready, in every pool.
  int active() const;
  /// No machine is left, or none that can be ended.
  bool is_empty() const;
  /// After a restart, workers may hold tasks that look ready. Nothing should be decided until they have
  /// called, or are gone, or have had their chance.
  bool is_recovering() const { return recovering_until_.has_value(); }

  Bill bill(JobId job, Time now) const;
  /// Of the workers whose meter has stopped.
  Money settled_cost(JobId job) const { return ledger_.settled(job).cost; }
  Money unproven_cost(JobId job) const { return ledger_.unproven(job); }
  /// Changes whenever bills may grow by more than the passing of time.
  std::uint64_t revision() const { return revision_; }
  /// How long after its request a new worker is up at the latest, as far as the budget is concerned.
  Duration boot_reserve(PoolIndex pool) const;

  void recall_boots(const Experience& experience);
  /// Those of this run, by the pool's name.
  std::map<std::string, std::vector<Duration>> boots_seen() const;

  WorkerId request(const Request& request, Time now, Effects& effects);
  /// Kills no work: a ready worker ends only once it has said that it has none.
  void release(WorkerId id, const std::string& why, bool is_busy, Time now, Effects& effects);
  /// Ends it now, with all that it runs.
  void dismiss(WorkerId id, const std::string& why, Time now, Effects& effects);
  /// Ends it at `when`, if it has not ended by then.
  void give_ultimatum(WorkerId id, Time when);

  /// Nothing if the caller is turned away. One started by hand is billed to `payer`, and needs one.
  std::optional<WorkerId> on_hello(LinkId link, const report::Hello& hello, std::optional<JobId> payer,
                                   Time now, Effects& effects);
  void on_heard(WorkerId id, Time now);
  void on_expiring(WorkerId id, Time when);
  void on_leaving(WorkerId id, Time now);
  void on_drained(WorkerId id, Time now, Effects& effects);
  void on_link_closed(LinkId link, Time now);

  void on_launched(const event::Launched& launched, Time now, Effects& effects);
  void on_listed(const event::MachinesListed& listed, Time now, Effects& effects);
  void on_termination_failed(const event::TerminationFailed& failed, Effects& effects);

  /// The coordinator answered nobody from `since` until now.
  void on_absence(Time since, Time now);
  /// Acts on deadlines, and asks for the listings that are due.
  void tick(Time now, Effects& effects);
  Time wake_at() const;

  // What has happened since the last call.
  std::vector<Departure> take_departures();
  std::vector<Resize> take_resizes();

 private:
  Worker& add(WorkerRecord record, PoolIndex pool, Worker::Phase phase);
  void set_phase(Worker& worker, Worker::Phase phase);
  void end(Worker& worker, bool released, const std::string& why, Time now, Effects& effects);
  void lose(Worker& worker, const std::string& why, Time now, Effects& effects);
  void forget(Worker& worker, Time now, Effects& effects);
  void erase(Worker& worker);
  void start_meter(Worker& worker, Time now);
  void stop_meter(Worker& worker, Time now);
  void restart_meter(Worker& worker, Effects& effects);
  void announce(const Worker& worker, int change, const std::string& why, bool is_mishap, Time now);
  void warn_once(PoolIndex pool, const std::string& text, Effects& effects);
  void fail_launch(PoolIndex pool, const std::string& why, Time now, Effects& effects);

  // Calls from workers.
  Worker* find_caller(const report::Hello& hello);
  Worker& admit_manual(const report::Hello& hello, JobId payer, Time now, Effects& effects);
  void become_ready(Worker& worker, const report::Hello& hello, Time now, Effects& effects);
  void unlink(Worker& worker);
  bool is_never_silent(const Worker& worker) const;
  std::string why_expired(const Worker& worker) const;

  // Deadlines.
  Duration join_timeout(PoolIndex pool) const;
  void await_call(Worker& worker, Time from);
  void note_queueing(Worker& worker, bool is_queued, Time now);
  void set_deadline(Worker& worker, Time when);
  void check_by(Worker& worker, Time when);
  void check_deadlines(Time now, Effects& effects);
  void give_up_on(Worker& worker, Time now, Effects& effects);
  void give_up_on_boot(Worker& worker, Time now, Effects& effects);

  // Recovery.
  void inherit(const WorkerRecord& record, Time now, Effects& effects);
  void review_recovery(Time now);

  // The reconciler.
  void on_refused(Worker& worker, const launch::Refused& refusal, Time now, Effects& effects);
  void name_machine(Worker& worker, const std::string& provider_id, Time now, Effects& effects);
  void look_soon(PoolIndex pool, Time now);
  void plan_listing(PoolIndex pool, Time now);
  void terminate(Worker& worker, Time now, Effects& effects);
  void reconcile_present(PoolIndex pool, const Inventory& inventory, Time now, Effects& effects);
  void reconcile_absent(PoolIndex pool, const Inventory& inventory, Time asked_at, Time now,
                        Effects& effects);
  void warn_of_survivor(PoolIndex pool, const std::string& provider_id, Effects& effects) const;

  const Site& site_;
  std::vector<PoolState> pools_;
  std::map<WorkerId, Worker> workers_;
  // These two are never iterated.
  std::unordered_map<WorkerId, Worker*> by_id_;
  std::unordered_map<LinkId, WorkerId> links_;
  /// Each Worker::check_at.
  std::set<std::pair<Time, WorkerId>> checks_;
  Ledger ledger_;
  std::uint64_t revision_ = 0;
  std::uint32_t last_id_ = 0;
  std::optional<Time> recovering_until_;
  /// Inherited workers that have neither called nor gone.
  std::set<WorkerId> awaited_;
  std::vector<Departure> departures_;
  std::vector<Resize> resizes_;
};

}  // namespace limber::fleet
