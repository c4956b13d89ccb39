#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/simulation.hpp"

namespace limber::sim {

struct Violation {
  /// "one result", "order", "caps", "launch rate", "launch on disk", "budget" or "no machine left".
  std::string promise;
  std::string what;
};

/// Watches that Limber keeps its promises. It never asks the engine: it goes by the processes and machines
/// that there truly were, and by what reached the journal.
class Checks : private Witness {
 public:
  using Sink = std::function<void(const Violation&)>;

  Checks(Simulation& simulation, Sink report);

  /// Once the coordinator says that all is over.
  void check_end() const;
  /// Of a job that is said to be done.
  void check_all_done(JobId job) const;
  Money true_bill(JobId job) const;

 private:
  struct Process {
    HostId host = 0;
    JobId job{};
    Attempt attempt;
    std::optional<LinkId> link;
  };

  void on_commit(const Record& record) override;
  void on_launch(const effect::Launch& launch) override;
  void on_start(HostId host, const pilot::Spawn& spawn) override;
  void on_end(HostId host, const Attempt& attempt, const Outcome& outcome) override;
  void on_max_changing(PoolIndex pool) override;

  void check_room(HostId host, const pilot::Spawn& spawn, const std::string& name) const;
  void check_order(const pilot::Spawn& spawn, const std::string& name) const;
  bool has_succeeded(StepKey step, Position position) const;
  void check_launch_rate(PoolIndex pool);
  int max_of(PoolIndex pool) const;
  void note_budget(JobId job);
  void require(bool holds, const char* promise, const std::string& what) const;

  const Simulation& simulation_;
  Sink report_;
  std::map<AttemptId, Process> running_;
  /// Tasks of which a process exited with 0.
  std::set<TaskKey> succeeded_;
  std::map<TaskKey, Verdict> results_;
  std::map<StepKey, std::size_t> results_in_step_;
  std::set<WorkerId> launched_;
  std::map<PoolIndex, std::vector<Time>> launch_times_;
  /// Each earlier `max` of a pool, and until when it held.
  std::map<PoolIndex, std::vector<std::pair<Time, int>>> earlier_maxes_;
  /// The highest budget under which a job launched a machine; nothing if it once had none.
  std::map<JobId, std::optional<Money>> budgets_;
};

}  // namespace limber::sim
