#include "engine/outlook.hpp"

#include <algorithm>
#include <limits>

#include "model/limits.hpp"

namespace limber::engine {
namespace {

using Phase = fleet::Worker::Phase;
using scheduling::StepRun;
using scheduling::TaskState;
using scheduling::Workflow;

void add_pools(policy::Outlook& outlook, const Site& site, const fleet::Fleet& fleet) {
  for (PoolIndex index = 0; index < site.pools.size(); ++index) {
    const fleet::PoolState& state = fleet.pool(index);
    int room = std::max(0, site.pools[index].max - state.active());
    // A pool that is merely slow to ask is still counted on; one that is failing is not.
    if (state.gate.is_tripped()) {
      room = std::min(room, state.gate.allowance(outlook.now, state.count(Phase::kBooting)));
    }
    outlook.pools.push_back({.spec = &site.pools[index],
                             .workers = state.active(),
                             .room = room,
                             .is_failing = state.gate.is_tripped(),
                             .boot = state.boot});
  }
}

void add_workers(policy::Outlook& outlook, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                 const std::set<WorkerId>& initial) {
  for (const auto& [id, slots] : scheduler.slots().workers()) {
    if (!slots.is_open) {
      continue;
    }
    policy::WorkerView view{
        .id = id,
        .pool = slots.pool,
        .size = slots.size,
        .free = slots.free,
        .may_release = slots.pool != fleet.manual_pool(),
        .free_since = slots.idle_since,
        .paid_until = fleet::Ledger::paid_until(fleet.workers().at(id).record, slots.idle_since)};
    for (const auto& [lane_id, lane] : slots.lanes) {
      const Workflow& workflow = scheduler.workflows().at(lane.running().task.job);
      view.running.push_back({lane.running().attempt.reserved, expected_end(workflow, lane, outlook.now)});
    }
    outlook.workers.push_back(std::move(view));
  }
  for (const auto& [id, worker] : fleet.workers()) {
    if (worker.phase == Phase::kBooting) {
      outlook.workers.push_back(
          {.id = id,
           .pool = worker.pool,
           .size = worker.record.type.size,
           .free = worker.record.type.size,
           .is_booting = true,
           .may_release = !initial.contains(id),
           .free_since = std::max(outlook.now, worker.record.requested + fleet.pool(worker.pool).boot)});
    }
  }
}

policy::Demand demand_of(const Workflow& workflow, StepIndex index, Time from) {
  const Step& step = workflow.job().steps[index];
  return {.job = workflow.id(),
          .step = step.name,
          .needs = step.needs,
          .pools = workflow.step(index).pools,
          .room = workflow.room(index),
          .duration = workflow.expected_duration(index),
          .from = from};
}

void add_runnable(policy::Outlook& outlook, const Workflow& workflow, StepIndex index) {
  const scheduling::TaskTable& tasks = workflow.tasks(index);
  policy::Demand own = demand_of(workflow, index, outlook.now);
  own.tasks = tasks.count(TaskState::kAssigned) - workflow.step(index).lanes;
  for (const auto& [wants, queue] : tasks.queues()) {
    if (wants.memory == own.needs.memory) {
      own.tasks += queue.size;
    } else if (queue.size > 0) {
      policy::Demand& raised = outlook.runnable.emplace_back(own);
      raised.needs.memory = wants.memory;
      raised.tasks = queue.size;
    }
  }
  if (own.tasks > 0) {
    outlook.runnable.push_back(own);
  }
}

void add_upcoming(policy::Outlook& outlook, const Workflow& workflow, StepIndex index, Time from) {
  const Step& step = workflow.job().steps[index];
  const StepRun& run = workflow.step(index);
  policy::Demand demand = demand_of(workflow, index, from);
  demand.is_imminent = run.phase == StepRun::Phase::kListing;
  demand.tasks = run.tasks ? run.tasks->count(TaskState::kBlocked)
                           : workflow.expected_tasks(index).value_or(limits::kItemsInStep);
  // By then the tasks that run now will have made way.
  constexpr int kNoLimit = std::numeric_limits<int>::max();
  demand.room =
      std::min(step.max_parallel.value_or(kNoLimit), workflow.job().max_parallel.value_or(kNoLimit));
  if (const auto* same = std::get_if<SameItemsAs>(&step.each); same != nullptr && run.tasks) {
    demand.room = std::min<std::int64_t>(demand.room, workflow.step(same->step).lanes);
  }
  if (demand.tasks > 0) {
    outlook.upcoming.push_back(demand);
  }
}

}  // namespace

policy::Outlook survey(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                       const std::set<WorkerId>& initial, scheduling::Capacity capacity, Time now) {
  policy::Outlook outlook{.now = now};
  add_pools(outlook, site, fleet);
  add_workers(outlook, scheduler, fleet, initial);

  for (const auto& [id, workflow] : scheduler.workflows()) {
    if (workflow.is_closed() || workflow.has_ended()) {
      continue;
    }
    outlook.job_room[id] = workflow.room();
    const scheduling::Forecast ahead = forecast(workflow, scheduler.slots(), capacity, now);
    for (const StepIndex index : workflow.placement_order()) {
      if (workflow.step(index).has_ended()) {
        continue;
      }
      if (workflow.step(index).tasks) {
        add_runnable(outlook, workflow, index);
      }
      add_upcoming(outlook, workflow, index, ahead.steps[index].opens);
    }
  }
  std::ranges::stable_sort(outlook.upcoming, {}, &policy::Demand::from);
  return outlook;
}

scheduling::Capacity capacity_of(const Site& site, const fleet::Fleet& fleet, bool may_grow) {
  std::int64_t held = 0;
  for (const auto& [id, worker] : fleet.workers()) {
    held += worker.phase <= Phase::kReady ? worker.record.type.size.cpus : 0;
  }
  std::int64_t allowed = 0;
  for (const Pool& pool : site.pools) {
    allowed += std::int64_t{pool.max} * std::ranges::max(pool.types, {}, &MachineType::size).size.cpus;
  }
  const auto narrow = [](std::int64_t cpus) {
    return static_cast<int>(std::min<std::int64_t>(cpus, std::numeric_limits<int>::max()));
  };
  return {.now = narrow(held), .later = narrow(may_grow ? std::max(held, allowed) : held)};
}

}  // namespace limber::engine
