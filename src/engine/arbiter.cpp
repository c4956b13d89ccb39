#include "engine/arbiter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "model/quantities.hpp"
#include "scheduling/walltime.hpp"

namespace limber::engine {

namespace {
using Phase = fleet::Worker::Phase;
}

void Arbiter::open_pools(JobId payer, Time now, Effects& effects) {
  if (std::exchange(has_opened_, true)) {
    return;
  }
  release_outdated(now, effects);
  Round round{.now = now};
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const Pool& spec = site_.pools[pool];
    const bool by_initial = spec.initial > spec.min;
    const int wanted = by_initial ? spec.initial : spec.min;
    fleet::Request request{.pool = pool,
                           .payer = payer,
                           .why = fmt::format("the pool's {} is {}", by_initial ? "initial" : "min", wanted)};
    for (int count = fleet_.pool(pool).active(); count < wanted; ++count) {
      request.is_warm = spec.traits.starts_warm && count < spec.initial;
      if (const auto id = launch(request, round, effects)) {
        initial_.insert(*id);
        if (request.is_warm) {
          warm_.push_back(*id);
        }
      }
    }
  }
  explain_unpaid(round, effects);
}

bool Arbiter::awaits_warm_workers() {
  while (!warm_.empty() &&
         !(fleet_.workers().contains(warm_.back()) && fleet_.worker(warm_.back()).phase == Phase::kBooting)) {
    warm_.pop_back();
  }
  return !warm_.empty();
}

Time Arbiter::apply(const policy::Proposal& proposal, JobId payer, Time now, Effects& effects) {
  Round round{.now = now};
  Time retry_at = std::min(impasses_.review(now), treasurer_.opens_at(now));
  for (const policy::Launch& wish : proposal.launches) {
    launch({.pool = wish.pool, .type = wish.type, .payer = wish.job, .why = wish.why}, round, effects);
  }
  find_ways_out(round, effects);
  fill_to_min(payer, round, effects);
  explain_unpaid(round, effects);

  // Last, so that the place which a swap frees is offered to the policy before `min` fills it.
  for (const policy::Release& request : proposal.releases) {
    const auto found = fleet_.workers().find(request.worker);
    if (found == fleet_.workers().end() || !found->second.is_active() || impasses_.awaits(request.worker)) {
      continue;
    }
    const PoolIndex pool = found->second.pool;
    if (pool != fleet_.manual_pool() &&
        (request.is_swap || fleet_.pool(pool).active() > site_.pools[pool].min)) {
      release(request.worker, request.why, now, effects);
    }
  }
  // The launches may have ended one.
  impasses_.review(now);
  for (const WorkerId id : impasses_.in_the_way()) {
    release(id, "too small for the tasks that wait, and the pool has no place for a larger one", now,
            effects);
  }
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    retry_at = std::min(retry_at, fleet_.pool(pool).gate.opens_at(now));
  }
  return retry_at;
}

void Arbiter::release_idle(const std::string& why, Time now, Effects& effects) {
  std::vector<WorkerId> idle;
  for (const auto& [id, worker] : fleet_.workers()) {
    if (worker.is_active() && !is_busy(id)) {
      idle.push_back(id);
    }
  }
  for (const WorkerId id : idle) {
    release(id, why, now, effects);
  }
}

// A pool can be above its `max` only if that was lowered. Workers with the least to lose go first.
void Arbiter::hold_maxes(Time now, Effects& effects) {
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const int surplus = fleet_.pool(pool).active() - site_.pools[pool].max;
    if (surplus <= 0) {
      continue;
    }
    std::vector<std::tuple<Phase, bool, WorkerId>> candidates;
    for (const auto& [id, worker] : fleet_.workers()) {
      if (worker.pool == pool && worker.is_active()) {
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

void Arbiter::release_expiring(Time now, Effects& effects) {
  if (!scheduler_.slots().has_room()) {
    return;
  }
  std::vector<WorkerId> spent;
  for (const auto& [id, worker] : fleet_.workers()) {
    if (worker.expires_at != kNever && worker.phase == Phase::kReady && worker.pool != fleet_.manual_pool() &&
        fleet_.pool(worker.pool).held() >= site_.pools[worker.pool].max && !is_busy(id) &&
        outlasts(worker, now)) {
      spent.push_back(id);
    }
  }
  for (const WorkerId id : spent) {
    release(id, "too near its end for the tasks that wait, and the pool is full", now, effects);
  }
}

void Arbiter::hold_budgets(Time now, Effects& effects) {
  for (auto cuts = treasurer_.review(now); !cuts.empty(); cuts = treasurer_.review(now)) {
    for (const Treasurer::Cut& cut : cuts) {
      if (cut.is_at_once) {
        scheduler_.set_open(cut.worker, false);
        fleet_.dismiss(cut.worker, cut.why, now, effects);
      } else {
        release(cut.worker, cut.why, now, effects);
      }
    }
  }
}

bool Arbiter::is_out_of_money(JobId job, Time now) const {
  return is_stalled_on_budget(job) && treasurer_.judge_standstill(job, now).is_final;
}

void Arbiter::on_goal_changed(JobId job) {
  std::erase_if(explained_, [&](const auto& entry) { return entry.first == job; });
}

std::optional<WorkerId> Arbiter::launch(const fleet::Request& request, Round& round, Effects& effects) {
  const Pool& spec = site_.pools.at(request.pool);
  const MachineType& type = spec.types.at(request.type);
  const fleet::PoolState& state = fleet_.pool(request.pool);
  if (state.held() >= spec.max || !state.gate.offers(request.type, round.now) ||
      impasses_.bars({request.pool, request.type}) ||
      (!request.is_warm && state.gate.allowance(round.now, state.count(Phase::kBooting)) <= 0)) {
    return std::nullopt;
  }
  if (type.hourly_price > Money{} && scheduler_.workflows().at(request.payer).goal().budget) {
    Treasurer::Purse& purse =
        round.purses.try_emplace(request.payer, treasurer_, request.payer, round.now).first->second;
    if (!purse.take(request.pool, type)) {
      ++round.unpaid[{request.payer, request.pool}];
      return std::nullopt;
    }
  }
  return fleet_.request(request, round.now, effects);
}

void Arbiter::fill_to_min(JobId payer, Round& round, Effects& effects) {
  for (PoolIndex pool = 0; pool < site_.pools.size(); ++pool) {
    const int min = site_.pools[pool].min;
    while (fleet_.pool(pool).active() < min && launch({.pool = pool,
                                                       .type = first_offered(pool, round.now),
                                                       .payer = payer,
                                                       .why = fmt::format("the pool's min is {}", min)},
                                                      round, effects)) {
    }
  }
}

// A policy may ask only for what the budget does not cover, while something cheaper would do.
void Arbiter::find_ways_out(Round& round, Effects& effects) {
  for (const auto& [job, purse] : round.purses) {
    if (round.unpaid.empty() || !is_stalled_on_budget(job)) {
      continue;
    }
    if (const auto way = treasurer_.judge_standstill(job, round.now).way_out) {
      launch({.pool = way->pool, .type = way->type, .payer = job, .why = way->why}, round, effects);
    }
  }
}

void Arbiter::explain_unpaid(const Round& round, Effects& effects) {
  for (const auto& [place, count] : round.unpaid) {
    const auto [job, pool] = place;
    if (explained_.insert(place).second) {
      const Money budget = scheduler_.workflows().at(job).goal().budget.value();
      effects.records.emplace_back(DecisionRecord{
          .job = job,
          .when = round.now,
          .pool = site_.pools[pool].name,
          .size = fleet_.pool(pool).active(),
          .why = fmt::format("the budget of {} holds back {}: {}", money_text(budget),
                             count_text(count, "worker"), round.purses.at(job).balance(round.now))});
    }
  }
}

std::size_t Arbiter::first_offered(PoolIndex pool, Time now) const {
  std::size_t type = 0;
  while (type + 1 < site_.pools[pool].types.size() && !fleet_.pool(pool).gate.offers(type, now)) {
    ++type;
  }
  return type;
}

void Arbiter::release(WorkerId id, const std::string& why, Time now, Effects& effects) {
  scheduler_.set_open(id, false);
  fleet_.release(id, why, is_busy(id), now, effects);
}

void Arbiter::release_outdated(Time now, Effects& effects) {
  std::vector<WorkerId> outdated;
  for (const auto& [id, worker] : fleet_.workers()) {
    if (worker.pool != fleet_.manual_pool() && worker.is_active() &&
        std::ranges::count(site_.pools[worker.pool].types, worker.record.type.size, &MachineType::size) ==
            0) {
      outdated.push_back(id);
    }
  }
  for (const WorkerId id : outdated) {
    release(id, "the pool's workers are now of another size", now, effects);
  }
}

bool Arbiter::is_busy(WorkerId id) const {
  const scheduling::WorkerSlots* slots = scheduler_.slots().find(id);
  return slots != nullptr && !slots->lanes.empty();
}

bool Arbiter::is_stalled_on_budget(JobId job) const {
  const scheduling::Workflow& workflow = scheduler_.workflows().at(job);
  return workflow.goal().budget && stands_still(workflow);
}

// Whether a task waits that this worker could run, were it not so near its end, and that its successor can.
bool Arbiter::outlasts(const fleet::Worker& worker, Time now) const {
  const MachineType& type = worker.record.type;
  const Duration new_life = site_.pools[worker.pool].walltime.value_or(Duration::max());
  const Duration life_left = worker.expires_at - now;
  // One that has only just come is as good as its successor would be.
  if (life_left >= new_life - new_life / 10) {
    return false;
  }
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    for (const auto& [rank, step] : workflow.ready_steps()) {
      const scheduling::StepRun& run = workflow.step(step);
      if (workflow.is_closed() || workflow.room(step) == 0 ||
          !type.size.holds(workflow.job().steps[step].needs) ||
          std::ranges::count(run.pools, worker.pool) == 0) {
        continue;
      }
      // A task that is too long for its successor as well would be left to these.
      const bool has_longer_lived =
          std::ranges::any_of(run.walltimes, [&](const scheduling::PoolWalltime& other) {
            return other.walltime > new_life && fleet_.pool(other.pool).active() > 0;
          });
      for (const auto& [wants, queue] : workflow.tasks(step).queues()) {
        const Duration needed =
            queue.size > 0 ? type.time_for(scheduling::life_needed(run, queue.first())) : Duration::min();
        if (needed > life_left && !(needed > new_life && has_longer_lived)) {
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace limber::engine
