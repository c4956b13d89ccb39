#include "engine/accounts.hpp"

#include <algorithm>
#include <tuple>

#include "fleet/patience.hpp"
#include "scheduling/forecast.hpp"

namespace limber::engine {
namespace {

using Phase = fleet::Worker::Phase;

/// A backlog is judged by its first steps, since that is done on every tick.
constexpr int kStepsInBacklog = 32;

bool may_run_on_paid(const scheduling::StepRun& run, const Site& site) {
  return std::ranges::any_of(run.pools, [&](PoolIndex pool) {
    return pool < site.pools.size() && std::ranges::any_of(site.pools[pool].types, [](const auto& type) {
             return type.hourly_price > Money{};
           });
  });
}

Accounts::Stake stake_in(const fleet::Worker& worker, const scheduling::Scheduler& scheduler, Time now) {
  Accounts::Stake stake{.worker = &worker, .busy_until = now, .is_leaving = !worker.is_active()};
  const scheduling::WorkerSlots* slots = scheduler.slots().find(worker.record.id);
  if (slots == nullptr) {
    return stake;
  }
  for (const auto& [id, lane] : slots->lanes) {
    const Duration age = now - lane.started;
    const scheduling::Workflow& workflow = scheduler.workflows().at(lane.running().task.job);
    // A task of unknown length is taken to be half done.
    stake.busy_until = std::max(stake.busy_until, expected_end(workflow, lane, now).value_or(now + age));
    stake.work_at_risk += age * lane.running().attempt.reserved.cpus;
    stake.is_busy = true;
  }
  return stake;
}

Money cost_of_lingering(const fleet::Worker& worker) {
  return {fleet::Ledger::most_cost(worker.record, worker.lingers_until).millionths -
          fleet::Ledger::most_cost(worker.record, worker.record.ended.value()).millionths};
}

}  // namespace

Duration lease_reserve(Duration lease) {
  return lease + fleet::kLeaseSlack + 2 * kBudgetReviewGap;
}

Duration Backlog::time_on(std::int64_t workers, int cpus_each) const {
  const std::int64_t needed = (cpus + cpus_each - 1) / cpus_each;
  return needed >= workers ? length : length / workers * needed;
}

Backlog backlog_of(const scheduling::Workflow& workflow, const Site& site) {
  Backlog backlog;
  if (workflow.is_closed()) {
    return backlog;
  }
  __int128 work = 0;
  int steps = 0;
  for (const auto& [rank, step] : workflow.ready_steps()) {
    if (++steps > kStepsInBacklog) {
      break;
    }
    if (may_run_on_paid(workflow.step(step), site)) {
      const scheduling::TaskTable& tasks = workflow.tasks(step);
      const std::int64_t cpus =
          tasks.count(scheduling::TaskState::kReady) * workflow.job().steps[step].needs.cpus;
      backlog.cpus += cpus;
      work += __int128{cpus} * workflow.expected_duration(step).value_or(Duration{}).count();
      backlog.is_measured = backlog.is_measured && tasks.count(scheduling::TaskState::kDone) > 0;
    }
  }
  backlog.length = Duration{backlog.cpus > 0 ? static_cast<std::int64_t>(work / backlog.cpus) : 0};
  return backlog;
}

Accounts::Accounts(const fleet::Fleet& fleet, const scheduling::Scheduler& scheduler, JobId job, Time now)
    : now_(now), settled_(fleet.settled_cost(job)) {
  settled_ += fleet.unproven_cost(job);
  std::int64_t cpus = 0;
  for (const auto& [id, worker] : fleet.workers()) {
    if (worker.record.job != job || !worker.is_paid()) {
      continue;
    }
    if (worker.may_linger()) {
      in_doubt_ += cost_of_lingering(worker);
    } else if (worker.meter != fleet::Worker::Meter::kStopped) {
      stakes_.push_back(stake_in(worker, scheduler, now));
      staying_ += worker.is_active() ? 1 : 0;
      cpus += worker.is_active() ? worker.record.type.size.cpus : 0;
    }
  }
  cpus_each_ = staying_ > 0 ? static_cast<int>(cpus / staying_) : 1;
  // Among equals: the dearest, and then the newest.
  const auto rank = [](const Stake& stake) {
    const WorkerRecord& record = stake.worker->record;
    return std::tuple(stake.is_busy, stake.worker->phase != Phase::kBooting, stake.work_at_risk,
                      -record.type.hourly_price.millionths, -std::int64_t{number(record.id)});
  };
  std::ranges::sort(stakes_, {}, rank);
}

Money Accounts::spent() const {
  return sum([&](const Stake& stake) { return spent(stake); });
}

Money Accounts::spent(const Stake& stake) const {
  return fleet::Ledger::most_cost(stake.worker->record, std::min(now_, stake.worker->lapses_at));
}

Money Accounts::reserved(Duration ahead) const {
  return sum([&](const Stake& stake) { return reserved(stake, ahead); });
}

Money Accounts::reserved(const Stake& stake, Duration ahead) const {
  const fleet::Worker& worker = *stake.worker;
  const WorkerRecord& record = worker.record;
  if (!record.ready && record.billing.from == Billing::From::kStart) {
    return record.billing.cost(record.type.hourly_price, ahead + lease_reserve(record.lease));
  }
  const Time last_word = record.ready ? now_ + ahead : std::max(now_ + ahead, worker.up_by);
  return fleet::Ledger::most_cost(record,
                                  std::min(last_word + lease_reserve(record.lease), worker.lapses_at));
}

Money Accounts::planned(Duration ahead) const {
  return sum([&](const Stake& stake) { return planned(stake, ahead); });
}

Money Accounts::planned(const Stake& stake, Duration ahead) const {
  const fleet::Worker& worker = *stake.worker;
  const Duration busy = stake.is_busy ? stake.busy_until + kTimeToWindDown - now_ : Duration{};
  if (stake.is_leaving && worker.phase != Phase::kEnded && busy < ahead) {
    return fleet::Ledger::most_cost(worker.record, std::min(now_ + busy, worker.lapses_at));
  }
  return reserved(stake, std::max(busy, ahead));
}

}  // namespace limber::engine
