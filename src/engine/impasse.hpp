#pragma once

#include <map>
#include <set>
#include <vector>

#include "fleet/fleet.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

struct PoolType {
  PoolIndex pool = 0;
  /// A place in Pool::types.
  std::size_t type = 0;

  bool operator==(const PoolType&) const = default;
};

/// It has tasks ready, and runs none.
bool stands_still(const scheduling::Workflow& workflow);
/// Whether a worker that is booting or ready could run one of its ready tasks.
bool has_worker_for(const scheduling::Workflow& workflow, const fleet::Fleet& fleet);
/// Those that the site allows and that could.
std::vector<PoolType> types_for(const scheduling::Workflow& workflow, const Site& site);

/// Ends a standstill that the policy does not. Workers that are too small give way where they take up a
/// pool's `max` or its provider's capacity, and one that would do is not withdrawn while it boots.
class Impasses {
 public:
  Impasses(const Site& site, const fleet::Fleet& fleet, const scheduling::Scheduler& scheduler)
      : site_(site), fleet_(fleet), scheduler_(scheduler) {}

  /// Returns when it is due again.
  Time review(Time now);
  /// Whether a new worker of this type would be in the way.
  bool bars(PoolType type) const;
  /// One idle worker of each pool that has no place for a type which is needed.
  std::vector<WorkerId> in_the_way() const;
  bool awaits(WorkerId worker) const { return awaited_.contains(worker); }

 private:
  void await_first_boot(const scheduling::Workflow& workflow);
  bool is_short_of_needed(PoolIndex pool) const;

  const Site& site_;
  const fleet::Fleet& fleet_;
  const scheduling::Scheduler& scheduler_;
  std::map<JobId, Time> still_since_;
  /// By the jobs that have waited long enough.
  std::vector<PoolType> needed_;
  std::set<WorkerId> awaited_;
};

}  // namespace limber::engine
