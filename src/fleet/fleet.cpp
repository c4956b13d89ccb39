// The part of Fleet that begins and ends workers, and keeps their accounts.

#include "fleet/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fleet/patience.hpp"

namespace limber::fleet {
namespace {

using Phase = Worker::Phase;
using Meter = Worker::Meter;

}  // namespace

int PoolState::active() const {
  return count(Phase::kBooting) + count(Phase::kReady);
}

int PoolState::held() const {
  return active() + count(Phase::kDraining) + count(Phase::kEnded) + static_cast<int>(strays.size());
}

Fleet::Fleet(const Site& site, const Inheritance& inheritance, Time now, Effects& effects)
    : site_(site), ledger_(inheritance.workers) {
  for (const Pool& pool : site_.pools) {
    pools_.push_back({.gate = LaunchGate(pool.launch_rate, pool.types.size()),
                      .boots = BootTimes(pool.boot),
                      .list_at = inheritance.last_alive ? now : kNever,
                      .list_pause = pool.traits.list_gap,
                      .is_unsurveyed = inheritance.last_alive.has_value()});
  }
  pools_.push_back({.gate = LaunchGate(std::nullopt, 1), .boots = BootTimes()});
  for (const WorkerRecord& record : inheritance.workers) {
    last_id_ = std::max(last_id_, number(record.id));
    if (const auto pool = std::ranges::find(site_.pools, record.pool, &Pool::name);
        pool != site_.pools.end()) {
      pools_[pool - site_.pools.begin()].gate.count_launch(std::min(record.requested, now));
    }
    if (!record.gone) {
      inherit(record, now, effects);
    }
  }
  if (inheritance.last_alive) {
    recovering_until_ = now + kReturnGrace;
    on_absence(*inheritance.last_alive, now);
  }
}

std::optional<WorkerId> Fleet::worker_on(LinkId link) const {
  const auto found = links_.find(link);
  return found == links_.end() ? std::nullopt : std::optional(found->second);
}

int Fleet::active() const {
  int sum = 0;
  for (const PoolState& pool : pools_) {
    sum += pool.active();
  }
  return sum;
}

bool Fleet::is_empty() const {
  return !is_recovering() &&
         std::ranges::all_of(pools_, [](const PoolState& pool) { return pool.held() == 0; });
}

Bill Fleet::bill(JobId job, Time now) const {
  Bill bill = ledger_.settled(job);
  for (const auto& [id, worker] : workers_) {
    if (worker.record.job == job && worker.meter == Meter::kRunning) {
      Ledger::charge(bill, worker.record, std::min(now, worker.lapses_at));
    }
  }
  return bill;
}

Duration Fleet::boot_reserve(PoolIndex pool) const {
  return 2 * std::max(site_.pools[pool].boot, pools_[pool].boots.mean());
}

void Fleet::recall_boots(const Experience& experience) {
  for (PoolIndex index = 0; index < manual_pool(); ++index) {
    if (const auto found = experience.boots.find(site_.pools[index].name); found != experience.boots.end()) {
      pools_[index].boots.recall(found->second);
    }
  }
}

std::map<std::string, std::vector<Duration>> Fleet::boots_seen() const {
  std::map<std::string, std::vector<Duration>> boots;
  for (PoolIndex index = 0; index < manual_pool(); ++index) {
    if (std::vector<Duration> seen = pools_[index].boots.seen(); !seen.empty()) {
      boots[site_.pools[index].name] = std::move(seen);
    }
  }
  return boots;
}

WorkerId Fleet::request(const Request& request, Time now, Effects& effects) {
  const Pool& spec = site_.pools[request.pool];
  const MachineType& type = spec.types.at(request.type);
  PoolState& pool = pools_[request.pool];
  const WorkerId id{++last_id_};
  Worker& worker = add({.id = id,
                        .job = request.payer,
                        .pool = spec.name,
                        .provider = spec.provider,
                        .type = type,
                        .billing = spec.billing,
                        .lease = spec.lease,
                        .requested = now,
                        .why_requested = request.why},
                       request.pool, Phase::kBooting);
  worker.type = request.type;
  worker.up_by = now + boot_reserve(request.pool);
  worker.shows_boot_time = !request.is_warm;
  worker.is_announced = !pool.gate.expects_refusal(request.type);
  await_call(worker, now);
  if (!request.is_warm) {
    pool.gate.on_launch(request.type, now);
  }
  // In time to tell a machine that is queued from one that hangs.
  pool.list_at = std::min(pool.list_at, now + std::min(spec.traits.list_every, kJoinSlack / 2));
  ++revision_;

  announce(worker, +1, request.why, false, now);
  effects.records.emplace_back(worker.record);
  effects.once_durable.emplace_back(effect::Launch{.worker = id, .pool = request.pool, .type = type});
  effects.notices.emplace_back(notice::WorkerRequested{id, spec.name, type, request.why});
  return id;
}

void Fleet::release(WorkerId id, const std::string& why, bool is_busy, Time now, Effects& effects) {
  Worker& worker = *by_id_.at(id);
  if (!worker.link && !is_busy) {
    dismiss(id, why, now, effects);
    return;
  }
  set_phase(worker, Phase::kDraining);
  announce(worker, -1, why, false, now);
  worker.record.why_ended = why;
  if (!is_busy) {
    give_ultimatum(id, now + kDrainGrace);
  }
  if (worker.link && is_busy) {
    effects.at_once.emplace_back(effect::Send{*worker.link, order::Recall{}});
  }
  if (worker.link) {
    effects.at_once.emplace_back(effect::Send{*worker.link, order::Drain{}});
  }
}

void Fleet::dismiss(WorkerId id, const std::string& why, Time now, Effects& effects) {
  Worker& worker = *by_id_.at(id);
  const bool was_active = worker.is_active();
  set_phase(worker, Phase::kEnded);
  announce(worker, was_active ? -1 : 0, why, false, now);
  end(worker, true, why, now, effects);
}

std::vector<Departure> Fleet::take_departures() {
  return std::exchange(departures_, {});
}

std::vector<Resize> Fleet::take_resizes() {
  return std::exchange(resizes_, {});
}

Worker& Fleet::add(WorkerRecord record, PoolIndex pool, Phase phase) {
  ++pools_[pool].count(phase);
  const WorkerId id = record.id;
  Worker& worker = workers_[id] = {.record = std::move(record), .pool = pool, .phase = phase};
  by_id_[id] = &worker;
  return worker;
}

void Fleet::set_phase(Worker& worker, Phase phase) {
  PoolState& pool = pools_[worker.pool];
  --pool.count(std::exchange(worker.phase, phase));
  ++pool.count(phase);
}

void Fleet::end(Worker& worker, bool released, const std::string& why, Time now, Effects& effects) {
  WorkerRecord& record = worker.record;
  record.ended = std::min(now, worker.lapses_at);
  record.why_ended = why;
  set_phase(worker, Phase::kEnded);
  const Time lease_ends = std::max(now, record.ready.value_or(worker.up_by)) + record.lease + kLeaseSlack;
  if (!worker.link || !released) {
    worker.lingers_until = std::min({lease_ends, worker.lapses_at, record.ready ? worker.deadline : kNever});
  }
  worker.ultimatum = kNever;
  set_deadline(worker, now + kTerminationPatience);
  if (Ledger::is_final(record)) {
    stop_meter(worker, now);
  } else {
    // A machine that cannot be named cannot be terminated, so it is paid for until it can, or ends itself.
    worker.lapses_at = std::min(worker.lapses_at, lease_ends);
  }

  effects.records.emplace_back(record);
  departures_.push_back({.notice = {.worker = record.id, .released = released, .why = why},
                         .has_expired = now >= worker.expires_at});
  if (worker.link) {
    // Not before its last results are on disk: it is their only other keeper.
    effects.once_durable.emplace_back(effect::Send{*worker.link, order::Dismiss{why}});
    unlink(worker);
  }
  if (worker.pool == manual_pool()) {
    forget(worker, now, effects);
  } else if (!record.refused) {
    terminate(worker, now, effects);
    look_soon(worker.pool, now);
  }
}

void Fleet::lose(Worker& worker, const std::string& why, Time now, Effects& effects) {
  const std::string cause = now >= worker.expires_at ? why_expired(worker) : why;
  if (worker.is_active()) {
    set_phase(worker, Phase::kEnded);
    announce(worker, -1, fmt::format("{} was lost: {}", worker_name(worker.record.id), cause), true, now);
  }
  end(worker, false, cause, now, effects);
}

void Fleet::forget(Worker& worker, Time now, Effects& effects) {
  stop_meter(worker, now);
  worker.record.gone = true;
  effects.records.emplace_back(worker.record);
  if (!worker.record.refused) {
    pools_[worker.pool].gate.on_gone(worker.type);
  }
  erase(worker);
}

void Fleet::erase(Worker& worker) {
  const WorkerId id = worker.record.id;
  --pools_[worker.pool].count(worker.phase);
  checks_.erase({worker.check_at, id});
  awaited_.erase(id);
  by_id_.erase(id);
  workers_.erase(id);
}

void Fleet::start_meter(Worker& worker, Time now) {
  if (worker.meter != Meter::kUnconfirmed) {
    return;
  }
  worker.meter = Meter::kRunning;
  ledger_.on_confirmed(worker.record);
  if (worker.is_active() && !std::exchange(worker.is_announced, true)) {
    announce(worker, +1, worker.record.why_requested, false, now);
  }
}

void Fleet::stop_meter(Worker& worker, Time now) {
  WorkerRecord& record = worker.record;
  if (!record.refused) {
    start_meter(worker, now);
  }
  if (std::exchange(worker.meter, Meter::kStopped) != Meter::kRunning) {
    return;
  }
  record.ended = std::min(now, worker.lapses_at);
  ledger_.on_ended(record);
}

void Fleet::restart_meter(Worker& worker, Effects& effects) {
  ledger_.on_reopened(worker.record);
  worker.meter = Meter::kRunning;
  worker.lapses_at = std::exchange(worker.lingers_until, Time::min());
  // A later coordinator must not take its bill to be closed either.
  worker.record.ended.reset();
  effects.records.emplace_back(worker.record);
  ++revision_;
}

void Fleet::announce(const Worker& worker, int change, const std::string& why, bool is_mishap, Time now) {
  if (!worker.is_announced) {
    return;
  }
  const auto is_same = [&](const DecisionRecord& last) {
    return last.job == worker.record.job && last.pool == worker.record.pool && last.why == why;
  };
  if (resizes_.empty() || !is_same(resizes_.back().record)) {
    resizes_.push_back(
        {{.job = worker.record.job, .when = now, .pool = worker.record.pool, .why = why}, is_mishap});
  }
  resizes_.back().record.change += change;
  resizes_.back().record.size = pools_[worker.pool].active();
}

void Fleet::warn_once(PoolIndex pool, const std::string& text, Effects& effects) {
  if (pools_[pool].gate.is_news(text)) {
    effects.notices.emplace_back(
        notice::Warning{fmt::format("pool {} {}; it will be tried again", site_.pools[pool].name, text)});
  }
}

void Fleet::fail_launch(PoolIndex pool, const std::string& why, Time now, Effects& effects) {
  pools_[pool].gate.on_failure(now, why);
  warn_once(pool, "gave no worker: " + why, effects);
}

}  // namespace limber::fleet
