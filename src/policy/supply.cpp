#include "policy/supply.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace limber::policy {

std::optional<std::size_t> best_type(const PoolView& pool, const Demand& demand, std::int64_t tasks) {
  const std::vector<MachineType>& types = pool.spec->types;
  // Among equally dear types: the fewest workers, the fastest, the smallest.
  const auto rank = [&](const MachineType& type) {
    const std::int64_t used = std::min(type.size.slots_for(demand.needs), tasks);
    const __int128 price = static_cast<__int128>(type.hourly_price.millionths) * 1000;
    return std::tuple(price / used / type.speed_thousandths, -used, -type.speed_thousandths, type.size);
  };
  std::optional<std::size_t> best;
  for (std::size_t type = 0; type < types.size(); ++type) {
    if (pool.offers[type] && types[type].size.holds(demand.needs) &&
        (!best || rank(types[type]) < rank(types[*best]))) {
      best = type;
    }
  }
  return best;
}

bool is_served(const Outlook& outlook, const Demand& demand) {
  return std::ranges::any_of(outlook.workers,
                             [&](const WorkerView& worker) { return outlook.can_run(worker, demand); });
}

void make_room(const Outlook& outlook, Proposal& proposal) {
  if (!proposal.launches.empty()) {
    return;
  }
  for (const WorkerView& worker : outlook.workers) {
    if (!worker.is_idle() || !worker.may_release) {
      continue;
    }
    const PoolView& pool = outlook.pools[worker.pool];
    const auto stuck = std::ranges::find_if(outlook.runnable, [&](const Demand& demand) {
      return demand.room > 0 && pool.workers >= pool.spec->max && demand.allows(worker.pool) &&
             best_type(pool, demand, 1) && !is_served(outlook, demand);
    });
    if (stuck != outlook.runnable.end()) {
      proposal.releases.push_back(
          {.worker = worker.id,
           .why =
               fmt::format("{} for {}, and the pool is full",
                           worker.size.holds(stuck->needs) ? "too near its end" : "too small", stuck->step),
           .is_swap = true});
      return;
    }
  }
}

Time next_succession(const Outlook& outlook) {
  Time first = kNever;
  for (const WorkerView& worker : outlook.workers) {
    if (worker.ends_at != kNever && worker.pool < outlook.pools.size()) {
      const Time due = worker.ends_at - outlook.pools[worker.pool].boot;
      first = due > outlook.now ? std::min(first, due) : first;
    }
  }
  return first;
}

Supply::Supply(const Outlook& outlook, Proposal& proposal)
    : outlook_(outlook), proposal_(proposal), job_room_(outlook.job_room) {
  for (const WorkerView& worker : outlook.workers) {
    bins_.push_back({.worker = worker});
  }
  for (const PoolView& pool : outlook.pools) {
    room_.push_back(pool.room);
  }
}

std::int64_t Supply::pack(const Demand& demand) {
  std::int64_t left = std::min({demand.tasks, demand.room, job_room_.at(demand.job)});
  for (auto bin = bins_.begin(); bin != bins_.end() && left > 0; ++bin) {
    if (bin->worker.free.holds(demand.needs) && outlook_.can_run(bin->worker, demand)) {
      left -= fill(*bin, demand, left);
    }
  }
  return left;
}

std::int64_t Supply::launch(const Demand& demand, PoolIndex pool, std::int64_t tasks,
                            const std::string& why) {
  std::int64_t slots = 0;
  while (slots < tasks && has_room(pool)) {
    const PoolView& view = outlook_.pools[pool];
    const auto type = best_type(view, demand, tasks - slots);
    if (!type) {
      break;
    }
    --room_[pool];
    proposal_.launches.push_back({.pool = pool, .type = *type, .job = demand.job, .why = why});
    const Resources size = view.spec->types[*type].size;
    bins_.push_back({.worker = {.pool = pool, .size = size, .free = size}});
    slots += fill(bins_.back(), demand, tasks - slots);
  }
  return slots;
}

std::int64_t Supply::fill(Bin& bin, const Demand& demand, std::int64_t tasks) {
  const std::int64_t slots = std::min(bin.worker.free.slots_for(demand.needs), tasks);
  bin.worker.free -= demand.needs * slots;
  bin.is_used = true;
  job_room_.at(demand.job) -= slots;
  return slots;
}

}  // namespace limber::policy
