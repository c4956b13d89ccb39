#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "policy/built_in.hpp"
#include "policy/supply.hpp"

namespace limber::policy {

Proposal QueuePolicy::propose(const Outlook& outlook) {
  Proposal proposal{.review_at = next_succession(outlook)};
  Supply supply(outlook, proposal);
  for (const Demand& demand : outlook.runnable) {
    std::int64_t lacking = supply.pack(demand);
    for (const PoolIndex pool : demand.pools) {
      if (lacking > 0 && supply.has_room(pool)) {
        lacking -=
            supply.launch(demand, pool, lacking,
                          fmt::format("no slot for {} of {}", count_text(lacking, "task"), demand.step));
      }
    }
  }
  make_room(outlook, proposal);

  for (std::size_t index = 0; index < outlook.workers.size(); ++index) {
    const WorkerView& worker = outlook.workers[index];
    if (!worker.is_idle() || !worker.may_release || supply.is_used(index)) {
      continue;
    }
    if (const Time due = worker.free_since + idle_; outlook.now >= due) {
      proposal.releases.push_back({.worker = worker.id, .why = "idle for " + duration_text(idle_)});
    } else {
      proposal.review_at = std::min(proposal.review_at, due);
    }
  }
  return proposal;
}

}  // namespace limber::policy
