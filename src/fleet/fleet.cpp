#include "fleet/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fleet/patience.hpp"
#include "model/quantities.hpp"

namespace limber::fleet {
namespace {

using Phase = Worker::Phase;

/// Deadlines are checked together, at most this often.
constexpr Duration kCheckGap = 100ms;
constexpr int kBootWindow = 16;

Duration join_timeout(Duration boot) {
  return 3 * boot + kJoinSlack;
}

}  // namespace

int PoolState::count(Phase phase) const {
  const auto found = workers.find(phase);
  return found == workers.end() ? 0 : found->second;
}

int PoolState::active() const {
  return count(Phase::kBooting) + count(Phase::kReady);
}

int PoolState::held() const {
  return active() + count(Phase::kDraining) + count(Phase::kEnded) + static_cast<int>(strays.size());
}

Fleet::Fleet(const Site& site, const Inheritance& inheritance, Time now, Effects& effects)
    : site_(site), ledger_(inheritance.workers), last_alive_(inheritance.last_alive) {
  for (const Pool& pool : site_.pools) {
    pools_.push_back({.gate = LaunchGate(pool.launch_rate),
                      .boot = pool.boot,
                      .list_at = last_alive_ ? now : kNever,
                      .list_pause = pool.traits.list_gap,
                      .is_unsurveyed = last_alive_.has_value()});
  }
  pools_.push_back({.gate = LaunchGate(std::nullopt)});
  for (const WorkerRecord& record : inheritance.workers) {
    last_id_ = std::max(last_id_, number(record.id));
    if (!record.gone) {
      inherit(record, now, effects);
    }
  }
  if (last_alive_) {
    recovering_until_ = now + kReturnGrace;
  }
}

std::optional<WorkerId> Fleet::worker_on(LinkId link) const {
  const auto found = links_.find(link);
  return found == links_.end() ? std::nullopt : std::optional(found->second);
}

Bill Fleet::bill(JobId job, Time now) const {
  Bill bill = ledger_.settled(job);
  for (const auto& [id, worker] : workers_) {
    if (worker.record.job == job && !worker.record.ended) {
      Ledger::charge(bill, worker.record, now);
    }
  }
  return bill;
}

bool Fleet::is_empty() const {
  return !is_recovering() &&
         std::ranges::all_of(pools_, [](const PoolState& pool) { return pool.held() == 0; });
}

void Fleet::request(PoolIndex pool, const MachineType& type, JobId payer, const std::string& why, Time now,
                    Effects& effects) {
  const Pool& spec = site_.pools[pool];
  Worker& worker = add({.id = WorkerId{++last_id_},
                        .job = payer,
                        .pool = spec.name,
                        .provider = spec.provider,
                        .type = type,
                        .billing = spec.billing,
                        .lease = spec.lease,
                        .requested = now,
                        .why_requested = why},
                       pool, Phase::kBooting);
  set_deadline(worker, now + join_timeout(std::max(spec.boot, pools_[pool].boot)));
  ledger_.on_requested(worker.record);
  pools_[pool].gate.on_launch(now);
  pools_[pool].list_at = std::min(pools_[pool].list_at, now + spec.traits.list_every);

  effects.records.emplace_back(worker.record);
  effects.once_durable.emplace_back(effect::Launch{.worker = worker.record.id, .pool = pool, .type = type});
  effects.notices.emplace_back(notice::WorkerRequested{worker.record.id, spec.name, type, why});
}

void Fleet::release(WorkerId id, const std::string& why, bool is_busy, Time now, Effects& effects) {
  Worker& worker = workers_.at(id);
  if (!worker.link && !is_busy) {
    end(worker, true, why, now, effects);
    return;
  }
  set_phase(worker, Phase::kDraining);
  worker.record.why_ended = why;
  if (!is_busy) {
    give_ultimatum(id, now + kDrainGrace);
  }
  if (worker.link) {
    effects.at_once.emplace_back(effect::Send{*worker.link, order::Drain{}});
  }
}

void Fleet::give_ultimatum(WorkerId id, Time when) {
  Worker& worker = workers_.at(id);
  worker.ultimatum = std::min(worker.ultimatum, when);
  check_at_ = std::min(check_at_, when);
}

std::optional<WorkerId> Fleet::on_hello(LinkId link, const report::Hello& hello, std::optional<JobId> payer,
                                        Time now, Effects& effects) {
  Worker* worker = find_caller(hello);
  if (worker == nullptr && !hello.worker && payer) {
    worker = &admit_manual(hello, *payer, now, effects);
  }
  if (worker == nullptr) {
    effects.at_once.emplace_back(effect::Send{link, order::Dismiss{"the coordinator has no use for it"}});
    return std::nullopt;
  }
  if (worker->link) {
    effects.at_once.emplace_back(effect::CloseLink{*worker->link});
    unlink(*worker);
  }
  const WorkerId id = worker->record.id;
  worker->link = link;
  links_[link] = id;
  if (worker->phase == Phase::kBooting) {
    become_ready(*worker, hello, now, effects);
  }
  worker->is_inherited = false;
  on_heard(id, now);
  review_recovery(now);

  effects.at_once.emplace_back(effect::Send{link, order::Welcome{id, worker->record.lease}});
  if (worker->phase == Phase::kDraining) {
    effects.at_once.emplace_back(effect::Send{link, order::Drain{}});
  }
  return id;
}

void Fleet::on_heard(WorkerId id, Time now) {
  Worker& worker = workers_.at(id);
  set_deadline(worker, now + worker.record.lease + kLeaseSlack);
}

void Fleet::on_leaving(WorkerId id, Time now) {
  Worker& worker = workers_.at(id);
  if (worker.phase == Phase::kReady) {
    set_phase(worker, Phase::kDraining);
  }
  give_ultimatum(id, now + kDrainGrace);
}

void Fleet::on_drained(WorkerId id, Time now, Effects& effects) {
  Worker& worker = workers_.at(id);
  if (worker.phase == Phase::kDraining) {
    const bool was_released = !worker.record.why_ended.empty();
    end(worker, was_released, was_released ? std::string(worker.record.why_ended) : "it was told to end", now,
        effects);
  }
}

void Fleet::on_link_closed(LinkId link, Time now) {
  const auto id = worker_on(link);
  if (!id) {
    return;
  }
  Worker& worker = workers_.at(*id);
  unlink(worker);
  if (worker.pool == manual_pool()) {
    // No listing can tell whether it died, so it gets only the time that a live one needs to call again.
    set_deadline(worker, std::min(worker.deadline, now + kReturnGrace));
  } else {
    look_soon(worker.pool, now);
  }
}

void Fleet::tick(Time now, Effects& effects) {
  if (now >= check_at_) {
    check_deadlines(now, effects);
  }
  review_recovery(now);
  for (PoolIndex index = 0; index < manual_pool(); ++index) {
    PoolState& pool = pools_[index];
    if (!pool.listing_since && now >= pool.list_at) {
      pool.listing_since = now;
      pool.list_at = kNever;
      effects.at_once.emplace_back(effect::ListMachines{index});
    }
  }
}

Time Fleet::wake_at() const {
  Time wake = std::min(check_at_, recovering_until_.value_or(kNever));
  for (const PoolState& pool : pools_) {
    wake = std::min(wake, pool.listing_since ? kNever : pool.list_at);
  }
  return wake;
}

std::vector<notice::WorkerEnded> Fleet::take_ended() {
  return std::exchange(ended_, {});
}

Worker& Fleet::add(WorkerRecord record, PoolIndex pool, Phase phase) {
  ++pools_[pool].workers[phase];
  const WorkerId id = record.id;
  return workers_[id] = {.record = std::move(record), .pool = pool, .phase = phase};
}

void Fleet::inherit(const WorkerRecord& record, Time now, Effects& effects) {
  const auto spec = std::ranges::find(site_.pools, record.pool, &Pool::name);
  const auto pool = static_cast<PoolIndex>(spec - site_.pools.begin());
  const bool is_manual = pool == manual_pool();
  if (record.ended && is_manual) {
    return;
  }
  const Phase phase = record.ready ? Phase::kReady : Phase::kBooting;
  Worker& worker = add(record, pool, record.ended ? Phase::kEnded : phase);
  worker.is_inherited = true;
  if (is_manual) {
    set_deadline(worker, now + kReturnGrace);
  } else {
    // The launch may have been made just before the crash, however old its record is.
    worker.listable_from = record.ready ? now : now + spec->traits.listing_lag;
    const Duration patience = record.ready ? record.lease + kLeaseSlack : join_timeout(spec->boot);
    set_deadline(worker, now + (record.ended ? kTerminationPatience : patience));
  }
  if (!record.ended) {
    worker.record.why_ended.clear();
    effects.notices.emplace_back(notice::WorkerAdopted{record.id, record.pool, record.type});
  }
}

Worker* Fleet::find_caller(const report::Hello& hello) {
  const auto found =
      hello.worker ? workers_.find(*hello.worker) : std::ranges::find_if(workers_, [&](const auto& entry) {
        return entry.second.pool == manual_pool() && entry.second.record.provider_id == hello.instance;
      });
  return found == workers_.end() || found->second.phase == Phase::kEnded ? nullptr : &found->second;
}

Worker& Fleet::admit_manual(const report::Hello& hello, JobId payer, Time now, Effects& effects) {
  Worker& worker = add({.id = WorkerId{++last_id_},
                        .job = payer,
                        .pool = std::string(kManualPool),
                        .provider_id = hello.instance,
                        .type = {.size = hello.size},
                        .lease = kDefaultLease,
                        .requested = now,
                        .why_requested = "started by hand"},
                       manual_pool(), Phase::kBooting);
  const WorkerRecord& record = worker.record;
  ledger_.on_requested(record);
  effects.notices.emplace_back(
      notice::WorkerRequested{record.id, record.pool, record.type, record.why_requested});
  effects.notices.emplace_back(notice::PoolResized{
      record.pool, +1, pools_[worker.pool].active(),
      fmt::format("{} was started by hand on {}", worker_name(record.id), printable(hello.host))});
  return worker;
}

void Fleet::become_ready(Worker& worker, const report::Hello& hello, Time now, Effects& effects) {
  set_phase(worker, Phase::kReady);
  worker.record.ready = now;
  worker.record.host = hello.host;
  PoolState& pool = pools_[worker.pool];
  pool.gate.on_success();
  // An inherited worker may have been up for long, with nobody to call.
  if (!worker.is_inherited) {
    pool.boots_seen = std::min(pool.boots_seen + 1, kBootWindow);
    pool.boot += (now - worker.record.requested - pool.boot) / pool.boots_seen;
  }
  effects.records.emplace_back(worker.record);
  effects.notices.emplace_back(notice::WorkerReady{worker.record.id});
}

void Fleet::set_phase(Worker& worker, Phase phase) {
  auto& counts = pools_[worker.pool].workers;
  --counts[std::exchange(worker.phase, phase)];
  ++counts[phase];
}

void Fleet::set_deadline(Worker& worker, Time when) {
  worker.deadline = when;
  check_at_ = std::min(check_at_, when);
}

void Fleet::unlink(Worker& worker) {
  links_.erase(worker.link.value());
  worker.link.reset();
}

void Fleet::end(Worker& worker, bool released, const std::string& why, Time now, Effects& effects) {
  WorkerRecord& record = worker.record;
  // One that never called after a restart ended itself, at the latest, when its lease ran out.
  const Time up_from = std::max(last_alive_.value_or(now), record.requested + pools_[worker.pool].boot);
  record.ended = worker.is_inherited && !released ? std::min(now, up_from + record.lease) : now;
  record.why_ended = why;
  set_phase(worker, Phase::kEnded);
  worker.ultimatum = kNever;
  set_deadline(worker, now + kTerminationPatience);
  ledger_.on_ended(record);

  effects.records.emplace_back(record);
  ended_.push_back({.worker = record.id, .released = released, .why = why});
  if (worker.link) {
    // Not before its last results are on disk: it is their only other keeper.
    effects.once_durable.emplace_back(effect::Send{*worker.link, order::Dismiss{why}});
    unlink(worker);
  }
  if (worker.pool == manual_pool()) {
    forget(record.id, effects);
  } else {
    terminate(worker, now, effects);
    look_soon(worker.pool, now);
  }
}

void Fleet::fail_launch(PoolIndex pool, const std::string& why, Time now, Effects& effects) {
  if (pools_[pool].gate.on_failure(now, why)) {
    effects.notices.emplace_back(notice::Warning{
        fmt::format("pool {} gave no worker: {}; it will be tried again", site_.pools[pool].name, why)});
  }
}

void Fleet::forget(WorkerId id, Effects& effects) {
  Worker& worker = workers_.at(id);
  worker.record.gone = true;
  effects.records.emplace_back(worker.record);
  --pools_[worker.pool].workers[worker.phase];
  workers_.erase(id);
}

void Fleet::check_deadlines(Time now, Effects& effects) {
  std::vector<WorkerId> overdue;
  Time earliest = kNever;
  for (const auto& [id, worker] : workers_) {
    if (const Time due = std::min(worker.deadline, worker.ultimatum); now >= due) {
      overdue.push_back(id);
    } else {
      earliest = std::min(earliest, due);
    }
  }
  check_at_ = std::max(earliest, now + kCheckGap);
  for (const WorkerId id : overdue) {
    give_up_on(workers_.at(id), now, effects);
  }
}

void Fleet::give_up_on(Worker& worker, Time now, Effects& effects) {
  if (worker.phase == Phase::kEnded) {
    warn_of_survivor(worker.pool, worker.record.provider_id, effects);
    --pools_[worker.pool].workers[worker.phase];
    workers_.erase(WorkerId{worker.record.id});
  } else if (worker.phase == Phase::kBooting) {
    const std::string why = "it did not call in time";
    fail_launch(worker.pool, why, now, effects);
    end(worker, false, why, now, effects);
  } else {
    end(worker, false, worker.link ? "it stopped answering" : "its connection broke, and it did not return",
        now, effects);
  }
}

void Fleet::review_recovery(Time now) {
  if (!recovering_until_) {
    return;
  }
  // A worker can have been given tasks before the record of its readiness reached the disk.
  const auto may_hold_tasks = [&](const auto& entry) {
    const Worker& worker = entry.second;
    return worker.is_inherited &&
           (worker.record.ready || worker.record.requested + pools_[worker.pool].boot <= now);
  };
  if (now >= *recovering_until_ || (std::ranges::none_of(workers_, may_hold_tasks) &&
                                    std::ranges::none_of(pools_, &PoolState::is_unsurveyed))) {
    recovering_until_.reset();
  }
}

}  // namespace limber::fleet
