#include <fmt/format.h>

#include <algorithm>

#include "policy/built_in.hpp"
#include "policy/supply.hpp"

namespace limber::policy {
namespace {

/// Adds workers to an outlook, as if they had been launched.
class Filler {
 public:
  Filler(Outlook outlook, int lacking, std::string why)
      : outlook_(std::move(outlook)), lacking_(lacking), why_(std::move(why)) {}

  /// From the demand's cheapest pools.
  void add(const Demand& demand, int most, Proposal& proposal) {
    for (const PoolIndex pool : demand.pools) {
      const auto type =
          pool < outlook_.pools.size() ? best_type(outlook_.pools[pool], demand, demand.tasks) : std::nullopt;
      for (; type && most > 0 && lacking_ > 0 && outlook_.pools[pool].room > 0; --most, --lacking_) {
        --outlook_.pools[pool].room;
        outlook_.workers.push_back({.pool = pool, .size = outlook_.pools[pool].spec->types[*type].size});
        proposal.launches.push_back({.pool = pool, .type = *type, .job = demand.job, .why = why_});
      }
    }
  }

  const Outlook& outlook() const { return outlook_; }

 private:
  Outlook outlook_;
  int lacking_;
  std::string why_;
};

bool can_launch_for(const Outlook& outlook, const Demand& demand) {
  return std::ranges::any_of(demand.pools, [&](PoolIndex pool) {
    return pool < outlook.pools.size() && outlook.pools[pool].room > 0 &&
           best_type(outlook.pools[pool], demand, 1);
  });
}

}  // namespace

Proposal FixedPolicy::propose(const Outlook& outlook) {
  Proposal proposal{.review_at = next_succession(outlook)};
  int lacking = workers_;
  for (const PoolView& pool : outlook.pools) {
    lacking -= pool.workers;
  }
  // One that ends within a boot time is replaced now, so that its successor is there when it goes.
  lacking += static_cast<int>(std::ranges::count_if(outlook.workers, [&](const WorkerView& worker) {
    return worker.ends_at != kNever && worker.pool < outlook.pools.size() &&
           worker.ends_at - outlook.pools[worker.pool].boot <= outlook.now;
  }));
  const std::string why = "the policy is " + name();

  if (lacking > 0) {
    std::vector<Demand> demands = outlook.runnable;
    demands.insert(demands.end(), outlook.upcoming.begin(), outlook.upcoming.end());
    Filler filler(outlook, lacking, why);
    // First a worker for each step that has none, then the rest for the widest steps.
    for (const Demand& demand : demands) {
      filler.add(demand, is_served(filler.outlook(), demand) ? 0 : 1, proposal);
    }
    std::ranges::stable_sort(demands, std::greater{}, &Demand::tasks);
    for (const Demand& demand : demands) {
      filler.add(demand, lacking, proposal);
    }
  }
  make_room(outlook, proposal);

  // The number itself can leave a step without a worker; so can a `resume` with a lower one leave too many.
  const bool is_stuck =
      lacking <= 0 && std::ranges::any_of(outlook.runnable, [&](const Demand& demand) {
        return demand.room > 0 && can_launch_for(outlook, demand) && !is_served(outlook, demand);
      });
  int surplus = -lacking + (is_stuck ? 1 : 0) - static_cast<int>(proposal.releases.size());
  for (const WorkerView& worker : outlook.workers) {
    if (surplus > 0 && worker.is_idle() && worker.may_release) {
      proposal.releases.push_back({.worker = worker.id,
                                   .why = is_stuck ? "a waiting task needs another worker in its place" : why,
                                   .is_swap = is_stuck});
      --surplus;
    }
  }
  return proposal;
}

}  // namespace limber::policy
