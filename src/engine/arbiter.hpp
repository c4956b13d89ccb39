#pragma once

#include <set>
#include <string>
#include <vector>

#include "fleet/fleet.hpp"
#include "policy/policy.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// The only way to a launch or a release. It holds every pool within its `min`, `max` and launch rate,
/// whatever a policy proposes, and explains each change.
class Arbiter {
 public:
  Arbiter(const Site& site, fleet::Fleet& fleet, scheduling::Scheduler& scheduler)
      : site_(site), fleet_(fleet), scheduler_(scheduler) {}

  /// Once: asks for each pool's `initial` or `min` workers, and lets go of inherited ones of a size that it
  /// no longer has.
  void open_pools(JobId payer, Time now, Effects& effects);
  bool has_opened() const { return has_opened_; }
  const std::set<WorkerId>& initial_workers() const { return initial_; }

  /// Returns when something that was held back may be granted.
  Time apply(const policy::Proposal& proposal, JobId payer, Time now, Effects& effects);
  /// With no work left to start, `min` no longer holds.
  void release_idle(const std::string& why, Time now, Effects& effects);

 private:
  bool launch(const policy::Launch& launch, Time now, Effects& effects);
  void release(WorkerId id, const std::string& why, Time now, Effects& effects);
  void release_outdated(Time now, Effects& effects);
  void release_above_max(Time now, Effects& effects);
  bool is_busy(WorkerId id) const;
  void announce(PoolIndex pool, int change, const std::string& why);
  void publish(Effects& effects);

  const Site& site_;
  fleet::Fleet& fleet_;
  scheduling::Scheduler& scheduler_;
  bool has_opened_ = false;
  std::set<WorkerId> initial_;
  std::vector<notice::PoolResized> changes_;
};

}  // namespace limber::engine
