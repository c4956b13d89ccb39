#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/impasse.hpp"
#include "engine/treasurer.hpp"
#include "fleet/fleet.hpp"
#include "policy/policy.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// The only way to a launch or a release. It holds every pool within its `min`, `max` and launch rate, and
/// every job within its budget, whatever a policy proposes.
class Arbiter {
 public:
  Arbiter(const Site& site, fleet::Fleet& fleet, scheduling::Scheduler& scheduler)
      : site_(site),
        fleet_(fleet),
        scheduler_(scheduler),
        treasurer_(site, fleet, scheduler),
        impasses_(site, fleet, scheduler) {}

  /// Once: asks for each pool's `initial` or `min` workers, and lets go of inherited ones of a size that it
  /// no longer has.
  void open_pools(JobId payer, Time now, Effects& effects);
  bool has_opened() const { return has_opened_; }
  const std::set<WorkerId>& initial_workers() const { return initial_; }
  /// Some that are up from the start have yet to call.
  bool awaits_warm_workers();

  /// Returns when something that was held back may be granted.
  Time apply(const policy::Proposal& proposal, JobId payer, Time now, Effects& effects);
  /// With no work left to start, `min` no longer holds.
  void release_idle(const std::string& why, Time now, Effects& effects);
  void hold_maxes(Time now, Effects& effects);
  /// In a pool that is full, an idle worker that is too near its end for the waiting tasks gives up its
  /// place.
  void release_expiring(Time now, Effects& effects);

  void hold_budgets(Time now, Effects& effects);
  Time budget_review_at() const { return treasurer_.review_at(); }
  /// Whether the job runs nothing, and never will for want of money.
  bool is_out_of_money(JobId job, Time now) const;
  void on_goal_changed(JobId job);

 private:
  /// The launches of one instant.
  struct Round {
    Time now;
    std::map<JobId, Treasurer::Purse> purses;
    /// How many the budget held back.
    std::map<std::pair<JobId, PoolIndex>, int> unpaid;
  };

  std::optional<WorkerId> launch(const fleet::Request& request, Round& round, Effects& effects);
  void fill_to_min(JobId payer, Round& round, Effects& effects);
  void find_ways_out(Round& round, Effects& effects);
  void explain_unpaid(const Round& round, Effects& effects);
  std::size_t first_offered(PoolIndex pool, Time now) const;
  void release(WorkerId id, const std::string& why, Time now, Effects& effects);
  void release_outdated(Time now, Effects& effects);
  bool is_busy(WorkerId id) const;
  bool is_stalled_on_budget(JobId job) const;
  bool outlasts(const fleet::Worker& worker, Time now) const;

  const Site& site_;
  fleet::Fleet& fleet_;
  scheduling::Scheduler& scheduler_;
  Treasurer treasurer_;
  Impasses impasses_;
  bool has_opened_ = false;
  std::set<WorkerId> initial_;
  std::vector<WorkerId> warm_;
  /// Where it has been said that the budget holds launches back.
  std::set<std::pair<JobId, PoolIndex>> explained_;
};

}  // namespace limber::engine
