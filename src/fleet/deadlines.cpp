// The part of Fleet that gives up on workers which do not call, answer or go.

#include <algorithm>
#include <utility>

#include "fleet/fleet.hpp"
#include "fleet/patience.hpp"

namespace limber::fleet {
namespace {

using Phase = Worker::Phase;

constexpr int kMostJoinDoublings = 8;

}  // namespace

void Fleet::give_ultimatum(WorkerId id, Time when) {
  Worker& worker = *by_id_.at(id);
  worker.ultimatum = std::min(worker.ultimatum, when);
  check_by(worker, when);
}

void Fleet::tick(Time now, Effects& effects) {
  check_deadlines(now, effects);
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
  Time wake = std::min(checks_.empty() ? kNever : checks_.begin()->first, recovering_until_.value_or(kNever));
  for (const PoolState& pool : pools_) {
    wake = std::min(wake, pool.listing_since ? kNever : pool.list_at);
  }
  return wake;
}

Duration Fleet::join_timeout(PoolIndex pool) const {
  return 3 * pools_[pool].boots.longest() + kJoinSlack;
}

void Fleet::await_call(Worker& worker, Time from) {
  set_deadline(worker, from + join_timeout(worker.pool) * (1 << pools_[worker.pool].join_doublings));
}

// To ask again would lose its place, so the wait for its call begins when it leaves the queue.
void Fleet::note_queueing(Worker& worker, bool is_queued, Time now) {
  if (std::exchange(worker.is_queued, is_queued) != is_queued) {
    await_call(worker, is_queued ? worker.record.requested + kQueuePatience : now);
  }
  // Its lease has not begun, so it did not run out while there was no coordinator.
  if (is_queued && std::exchange(worker.lapses_at, kNever) != kNever) {
    ++revision_;
  }
}

void Fleet::set_deadline(Worker& worker, Time when) {
  worker.deadline = when;
  check_by(worker, when);
}

void Fleet::check_by(Worker& worker, Time when) {
  if (when < worker.check_at) {
    checks_.erase({worker.check_at, worker.record.id});
    checks_.emplace(when, worker.record.id);
    worker.check_at = when;
  }
}

void Fleet::check_deadlines(Time now, Effects& effects) {
  while (!checks_.empty() && checks_.begin()->first <= now) {
    Worker& worker = *by_id_.at(checks_.begin()->second);
    checks_.erase(checks_.begin());
    worker.check_at = kNever;
    if (const Time due = std::min(worker.deadline, worker.ultimatum); now >= due) {
      give_up_on(worker, now, effects);
    } else {
      check_by(worker, due);
    }
  }
}

void Fleet::give_up_on(Worker& worker, Time now, Effects& effects) {
  if (worker.phase == Phase::kEnded) {
    warn_of_survivor(worker.pool, worker.record.provider_id, effects);
    // If it could not be named or terminated, it may live out its lease.
    stop_meter(worker, worker.lapses_at == kNever ? now : worker.lapses_at);
    effects.records.emplace_back(worker.record);
    erase(worker);
  } else if (worker.phase == Phase::kBooting) {
    give_up_on_boot(worker, now, effects);
  } else {
    lose(worker, worker.link ? "it stopped answering" : "its connection broke, and it did not return", now,
         effects);
  }
}

void Fleet::give_up_on_boot(Worker& worker, Time now, Effects& effects) {
  // Boots that were seen since its request may have been slower than stated.
  if (const Time due = worker.record.requested + join_timeout(worker.pool); now < due) {
    set_deadline(worker, due);
    return;
  }
  // Or all of them are, and none will be seen unless the next is given longer.
  PoolState& pool = pools_[worker.pool];
  if (worker.record.requested >= pool.join_doubled_at) {
    pool.join_doublings = std::min(pool.join_doublings + 1, kMostJoinDoublings);
    pool.join_doubled_at = now;
  }
  const std::string why = worker.is_queued ? "it never left the queue" : "it did not call in time";
  fail_launch(worker.pool, why, now, effects);
  lose(worker, why, now, effects);
}

}  // namespace limber::fleet
