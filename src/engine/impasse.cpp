#include "engine/impasse.hpp"

#include <algorithm>

namespace limber::engine {
namespace {

/// The time that a policy has to find its own way out.
constexpr Duration kImpassePatience = 1min;

bool could_serve(const fleet::Worker& worker, const scheduling::Workflow& workflow) {
  return std::ranges::any_of(workflow.ready_steps(), [&](const auto& entry) {
    const auto& [rank, step] = entry;
    return worker.record.type.size.holds(workflow.job().steps[step].needs) &&
           std::ranges::count(workflow.step(step).pools, worker.pool) > 0;
  });
}

}  // namespace

bool stands_still(const scheduling::Workflow& workflow) {
  return workflow.lanes() == 0 && !workflow.is_closed() && !workflow.is_listing() &&
         !workflow.ready_steps().empty();
}

bool has_worker_for(const scheduling::Workflow& workflow, const fleet::Fleet& fleet) {
  return std::ranges::any_of(fleet.workers(), [&](const auto& entry) {
    return entry.second.is_active() && could_serve(entry.second, workflow);
  });
}

std::vector<PoolType> types_for(const scheduling::Workflow& workflow, const Site& site) {
  std::vector<PoolType> types;
  for (const auto& [rank, step] : workflow.ready_steps()) {
    for (const PoolIndex pool : workflow.step(step).pools) {
      const bool may_launch = pool < site.pools.size() && site.pools[pool].max > 0;
      for (std::size_t type = 0; may_launch && type < site.pools[pool].types.size(); ++type) {
        if (site.pools[pool].types[type].size.holds(workflow.job().steps[step].needs) &&
            std::ranges::count(types, PoolType{pool, type}) == 0) {
          types.push_back({pool, type});
        }
      }
    }
  }
  return types;
}

Time Impasses::review(Time now) {
  needed_.clear();
  awaited_.clear();
  Time next = kNever;
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    if (!stands_still(workflow)) {
      still_since_.erase(id);
      continue;
    }
    const Time due = still_since_.try_emplace(id, now).first->second + kImpassePatience;
    if (now < due) {
      next = std::min(next, due);
    } else if (!has_worker_for(workflow, fleet_)) {
      std::ranges::copy(types_for(workflow, site_), std::back_inserter(needed_));
    } else {
      await_first_boot(workflow);
    }
  }
  return next;
}

bool Impasses::bars(PoolType type) const {
  return std::ranges::count(needed_, type.pool, &PoolType::pool) > 0 &&
         std::ranges::count(needed_, type) == 0;
}

std::vector<WorkerId> Impasses::in_the_way() const {
  std::vector<WorkerId> workers;
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const bool is_full = fleet_.pool(pool).active() >= site_.pools[pool].max;
    if (std::ranges::count(needed_, pool, &PoolType::pool) == 0 || !(is_full || is_short_of_needed(pool))) {
      continue;
    }
    const auto idle = std::ranges::find_if(scheduler_.slots().workers(), [&](const auto& entry) {
      return entry.second.pool == pool && entry.second.is_open && entry.second.lanes.empty();
    });
    if (idle != scheduler_.slots().workers().end()) {
      workers.push_back(idle->first);
    }
  }
  return workers;
}

void Impasses::await_first_boot(const scheduling::Workflow& workflow) {
  for (const auto& [id, worker] : fleet_.workers()) {
    if (worker.phase == fleet::Worker::Phase::kBooting && could_serve(worker, workflow)) {
      awaited_.insert(id);
      return;
    }
  }
}

bool Impasses::is_short_of_needed(PoolIndex pool) const {
  return std::ranges::any_of(needed_, [&](PoolType needed) {
    return needed.pool == pool && fleet_.pool(pool).gate.is_short_of(needed.type);
  });
}

}  // namespace limber::engine
