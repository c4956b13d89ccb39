// The part of Fleet that hears from workers.

#include <fmt/format.h>

#include <algorithm>

#include "fleet/fleet.hpp"
#include "fleet/patience.hpp"

namespace limber::fleet {
namespace {

using Phase = Worker::Phase;

/// What a worker that never falls silent is told, so that it need not hear from us either.
constexpr Duration kEndlessLease = std::chrono::years{100};
/// A worker leaves at most this part of its walltime early.
constexpr int kLeavesInWalltime = 10;
/// From a worker's start to its first call. The budget's reserve allows for this much.
constexpr Duration kUsualCallDelay = 500ms;

}  // namespace

std::optional<WorkerId> Fleet::on_hello(LinkId link, const report::Hello& hello, std::optional<JobId> payer,
                                        Time now, Effects& effects) {
  Worker* worker = find_caller(hello);
  if (worker == nullptr && !hello.worker && payer) {
    worker = &admit_manual(hello, *payer, now, effects);
  }
  if (worker == nullptr || worker->phase == Phase::kEnded) {
    if (worker != nullptr) {
      worker->lapses_at = std::min(worker->lapses_at, now);
      worker->lingers_until = std::min(worker->lingers_until, now);
    }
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
  if (worker->is_inherited || worker->lapses_at != kNever) {
    worker->is_inherited = false;
    worker->lapses_at = kNever;
    awaited_.erase(id);
    ++revision_;
  }
  if (hello.life_left) {
    worker->expires_at = now + *hello.life_left;
  } else if (worker->pool != manual_pool() && site_.pools[worker->pool].walltime) {
    worker->expires_at = worker->record.ready.value() + *site_.pools[worker->pool].walltime;
  }
  on_heard(id, now);
  review_recovery(now);

  const Duration lease = is_never_silent(*worker) ? kEndlessLease : worker->record.lease;
  effects.at_once.emplace_back(effect::Send{link, order::Welcome{id, lease}});
  if (worker->phase == Phase::kDraining) {
    effects.at_once.emplace_back(effect::Send{link, order::Drain{}});
  }
  return id;
}

void Fleet::on_heard(WorkerId id, Time now) {
  Worker& worker = *by_id_.at(id);
  // What it sent before its lease ran out is no sign of life now.
  if (worker.lapses_at == kNever) {
    set_deadline(worker, is_never_silent(worker) ? kNever : now + worker.record.lease + kLeaseSlack);
  }
}

void Fleet::on_expiring(WorkerId id, Time when) {
  Worker& worker = *by_id_.at(id);
  worker.expires_at = std::min(worker.expires_at, when);
}

void Fleet::on_leaving(WorkerId id, Time now) {
  Worker& worker = *by_id_.at(id);
  // Its end was reckoned from a message, which took a moment.
  const bool has_expired = worker.expires_at <= now + kDrainGrace;
  if (has_expired) {
    on_expiring(id, now);
  }
  if (worker.phase == Phase::kReady) {
    set_phase(worker, Phase::kDraining);
    announce(
        worker, -1,
        fmt::format("{} left: {}", worker_name(id), has_expired ? why_expired(worker) : "it was told to end"),
        true, now);
  }
  give_ultimatum(id, now + (has_expired ? kExpiryGrace : kDrainGrace));
}

void Fleet::on_drained(WorkerId id, Time now, Effects& effects) {
  Worker& worker = *by_id_.at(id);
  if (worker.phase != Phase::kDraining) {
    return;
  }
  if (worker.record.why_ended.empty()) {
    lose(worker, "it was told to end", now, effects);
  } else {
    end(worker, true, std::string(worker.record.why_ended), now, effects);
  }
}

void Fleet::on_link_closed(LinkId link, Time now) {
  const auto id = worker_on(link);
  if (!id) {
    return;
  }
  Worker& worker = *by_id_.at(*id);
  unlink(worker);
  // No listing can tell whether one started by hand has died, so it gets only the time to call again.
  const bool is_manual = worker.pool == manual_pool();
  set_deadline(worker, std::min(worker.deadline,
                                now + (is_manual ? kReturnGrace : worker.record.lease + kLeaseSlack)));
  if (worker.expires_at != kNever) {
    set_deadline(worker, std::min(worker.deadline, std::max(now, worker.expires_at + kExpiryGrace)));
  }
  if (!is_manual) {
    look_soon(worker.pool, now);
  }
}

Worker* Fleet::find_caller(const report::Hello& hello) {
  const auto found =
      hello.worker ? workers_.find(*hello.worker) : std::ranges::find_if(workers_, [&](const auto& entry) {
        return entry.second.pool == manual_pool() && entry.second.record.provider_id == hello.instance;
      });
  return found == workers_.end() ? nullptr : &found->second;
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
  effects.notices.emplace_back(
      notice::WorkerRequested{record.id, record.pool, record.type, record.why_requested});
  announce(worker, +1,
           fmt::format("{} was started by hand on {}", worker_name(record.id), printable(hello.host)), false,
           now);
  return worker;
}

void Fleet::become_ready(Worker& worker, const report::Hello& hello, Time now, Effects& effects) {
  start_meter(worker, now);
  set_phase(worker, Phase::kReady);
  worker.record.ready = std::max(worker.record.requested, now - hello.age);
  if (worker.record.billing.from == Billing::From::kStart && hello.age > kUsualCallDelay) {
    ++revision_;
  }
  worker.record.host = hello.host;
  PoolState& pool = pools_[worker.pool];
  pool.gate.on_ready();
  if (worker.shows_boot_time) {
    pool.boots.on_boot(now - worker.record.requested);
    pool.join_doublings = 0;
  }
  effects.records.emplace_back(worker.record);
  effects.notices.emplace_back(notice::WorkerReady{worker.record.id});
}

void Fleet::unlink(Worker& worker) {
  links_.erase(worker.link.value());
  worker.link.reset();
}

bool Fleet::is_never_silent(const Worker& worker) const {
  return worker.pool != manual_pool() && site_.pools[worker.pool].traits.is_never_silent;
}

std::string Fleet::why_expired(const Worker& worker) const {
  if (worker.pool == manual_pool()) {
    return "its time was up";
  }
  const auto walltime = site_.pools[worker.pool].walltime;
  const bool lived_it_out =
      walltime && worker.expires_at + kDrainGrace + std::min(*walltime / kLeavesInWalltime, kExpiryGrace) >=
                      worker.record.ready.value_or(worker.record.requested) + *walltime;
  return lived_it_out ? "its walltime ended" : "its machine was taken back";
}

}  // namespace limber::fleet
