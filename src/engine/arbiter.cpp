#include "engine/arbiter.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace limber::engine {

namespace {
using Phase = fleet::Worker::Phase;
}

void Arbiter::open_pools(JobId payer, Time now, Effects& effects) {
  if (std::exchange(has_opened_, true)) {
    return;
  }
  release_outdated(now, effects);
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const Pool& spec = site_.pools[pool];
    const bool by_initial = spec.initial > spec.min;
    const int wanted = by_initial ? spec.initial : spec.min;
    const policy::Launch request{
        .pool = pool,
        .job = payer,
        .why = fmt::format("the pool's {} is {}", by_initial ? "initial" : "min", wanted)};
    while (fleet_.pool(pool).active() < wanted && launch(request, now, effects)) {
      initial_.insert(fleet_.workers().rbegin()->first);
    }
  }
  publish(effects);
}

Time Arbiter::apply(const policy::Proposal& proposal, JobId payer, Time now, Effects& effects) {
  release_above_max(now, effects);
  for (const policy::Launch& request : proposal.launches) {
    launch(request, now, effects);
  }
  Time retry_at = kNever;
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const int min = site_.pools[pool].min;
    while (
        fleet_.pool(pool).active() < min &&
        launch({.pool = pool, .job = payer, .why = fmt::format("the pool's min is {}", min)}, now, effects)) {
    }
    retry_at = std::min(retry_at, fleet_.pool(pool).gate.opens_at(now));
  }
  // Last, so that the place which a swap frees is offered to the policy before `min` fills it.
  for (const policy::Release& request : proposal.releases) {
    const auto found = fleet_.workers().find(request.worker);
    if (found == fleet_.workers().end() || found->second.phase > Phase::kReady) {
      continue;
    }
    const PoolIndex pool = found->second.pool;
    if (pool != fleet_.manual_pool() &&
        (request.is_swap || fleet_.pool(pool).active() > site_.pools[pool].min)) {
      release(request.worker, request.why, now, effects);
    }
  }
  publish(effects);
  return retry_at;
}

void Arbiter::release_idle(const std::string& why, Time now, Effects& effects) {
  std::vector<WorkerId> idle;
  for (const auto& [id, worker] : fleet_.workers()) {
    if (worker.phase <= Phase::kReady && !is_busy(id)) {
      idle.push_back(id);
    }
  }
  for (const WorkerId id : idle) {
    release(id, why, now, effects);
  }
  publish(effects);
}

bool Arbiter::launch(const policy::Launch& launch, Time now, Effects& effects) {
  const Pool& spec = site_.pools.at(launch.pool);
  const fleet::PoolState& state = fleet_.pool(launch.pool);
  if (state.held() >= spec.max || state.gate.allowance(now, state.count(Phase::kBooting)) <= 0) {
    return false;
  }
  fleet_.request(launch.pool, spec.types.at(launch.type), launch.job, launch.why, now, effects);
  announce(launch.pool, +1, launch.why);
  return true;
}

void Arbiter::release(WorkerId id, const std::string& why, Time now, Effects& effects) {
  const fleet::Worker& worker = fleet_.workers().at(id);
  const PoolIndex pool = worker.pool;
  scheduler_.set_open(id, false);
  fleet_.release(id, why, is_busy(id), now, effects);
  announce(pool, -1, why);
}

void Arbiter::release_outdated(Time now, Effects& effects) {
  std::vector<WorkerId> outdated;
  for (const auto& [id, worker] : fleet_.workers()) {
    if (worker.pool != fleet_.manual_pool() && worker.phase <= Phase::kReady &&
        std::ranges::count(site_.pools[worker.pool].types, worker.record.type.size, &MachineType::size) ==
            0) {
      outdated.push_back(id);
    }
  }
  for (const WorkerId id : outdated) {
    release(id, "the pool's workers are now of another size", now, effects);
  }
}

// A pool can be above its `max` only if that was lowered. Workers with the least to lose go first.
void Arbiter::release_above_max(Time now, Effects& effects) {
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const int surplus = fleet_.pool(pool).active() - site_.pools[pool].max;
    if (surplus <= 0) {
      continue;
    }
    std::vector<std::tuple<Phase, bool, WorkerId>> candidates;
    for (const auto& [id, worker] : fleet_.workers()) {
      if (worker.pool == pool && worker.phase <= Phase::kReady) {
        candidates.emplace_back(worker.phase, is_busy(id), id);
      }
    }
    std::ranges::sort(candidates);
    candidates.resize(surplus);
    for (const auto& [phase, busy, id] : candidates) {
      release(id, fmt::format("the pool's max is {}", site_.pools[pool].max), now, effects);
    }
  }
}

bool Arbiter::is_busy(WorkerId id) const {
  const auto& workers = scheduler_.slots().workers();
  const auto found = workers.find(id);
  return found != workers.end() && !found->second.lanes.empty();
}

void Arbiter::announce(PoolIndex pool, int change, const std::string& why) {
  const std::string name = pool == fleet_.manual_pool() ? std::string(kManualPool) : site_.pools[pool].name;
  if (changes_.empty() || changes_.back().pool != name || changes_.back().why != why) {
    changes_.push_back({.pool = name, .why = why});
  }
  changes_.back().change += change;
  changes_.back().size = fleet_.pool(pool).active();
}

void Arbiter::publish(Effects& effects) {
  effects.notices.insert(effects.notices.end(), changes_.begin(), changes_.end());
  changes_.clear();
}

}  // namespace limber::engine
