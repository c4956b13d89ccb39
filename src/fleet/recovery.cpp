// The part of Fleet that takes over after a time with no coordinator.

#include <algorithm>

#include "fleet/fleet.hpp"
#include "fleet/patience.hpp"

namespace limber::fleet {
namespace {

using Phase = Worker::Phase;

std::size_t place_of(const MachineType& type, const Pool& pool) {
  const auto found = std::ranges::find(pool.types, type.name, &MachineType::name);
  return found == pool.types.end() ? 0 : static_cast<std::size_t>(found - pool.types.begin());
}

}  // namespace

void Fleet::on_absence(Time since, Time now) {
  ++revision_;
  for (auto& [id, worker] : workers_) {
    if (worker.meter == Worker::Meter::kStopped) {
      continue;
    }
    const WorkerRecord& record = worker.record;
    const Duration lease = record.lease + kLeaseSlack;
    const Time expected_up = record.requested + pools_[worker.pool].boots.mean();
    // Where money is at stake, the doubt is counted against the budget.
    const Time up = record.ready.value_or(worker.is_paid() ? worker.up_by : expected_up);
    const Time lapse = std::max(std::min(since, record.ended.value_or(since)), up) + lease;
    if (lapse <= now || worker.phase == Phase::kEnded) {
      worker.lapses_at = std::min(worker.lapses_at, lapse);
    }
    if (!record.ready && expected_up < now) {
      worker.shows_boot_time = false;
    }
  }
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
  worker.shows_boot_time = false;
  worker.meter =
      Ledger::is_final(record) || record.refused ? Worker::Meter::kStopped : Worker::Meter::kRunning;
  awaited_.insert(record.id);
  if (is_manual) {
    set_deadline(worker, now + kReturnGrace);
  } else {
    worker.type = place_of(record.type, *spec);
    worker.up_by = record.requested + boot_reserve(pool);
    // The launch may have been made just before the crash, however old its record is.
    worker.listable_from = record.ready.value_or(now) + spec->traits.listing_lag;
    const Duration patience = record.ready ? record.lease + kLeaseSlack : join_timeout(pool);
    set_deadline(worker, now + (record.ended ? kTerminationPatience : patience));
  }
  if (record.ended) {
    worker.lingers_until =
        std::max(*record.ended, record.ready.value_or(worker.up_by)) + record.lease + kLeaseSlack;
  } else {
    worker.record.why_ended.clear();
    effects.notices.emplace_back(notice::WorkerAdopted{record.id, record.pool, record.type});
  }
}

void Fleet::review_recovery(Time now) {
  if (!recovering_until_) {
    return;
  }
  // A worker can have been given tasks before the record of its readiness reached the disk.
  const auto may_hold_tasks = [&](WorkerId id) {
    const Worker& awaited = worker(id);
    return awaited.record.ready || awaited.record.requested + pools_[awaited.pool].boots.mean() <= now;
  };
  if (now >= *recovering_until_ || (std::ranges::none_of(pools_, &PoolState::is_unsurveyed) &&
                                    std::ranges::none_of(awaited_, may_hold_tasks))) {
    recovering_until_.reset();
  }
}

}  // namespace limber::fleet
