#include "engine/outlook.hpp"

#include <algorithm>
#include <limits>

#include "engine/pool_views.hpp"
#include "model/limits.hpp"

namespace limber::engine {
namespace {

using Phase = fleet::Worker::Phase;
using scheduling::StepRun;
using scheduling::TaskState;
using scheduling::Workflow;

policy::WorkerView view_of(WorkerId id, const fleet::Worker& worker, Time now) {
  return {.id = id,
          .pool = worker.pool,
          .type = worker.type,
          .size = worker.record.type.size,
          .free = worker.record.type.size,
          .requested = worker.record.requested,
          .paid_until = fleet::Ledger::paid_until(worker.record, now)};
}

void add_workers(policy::Outlook& outlook, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                 const std::set<WorkerId>& initial) {
  outlook.workers.reserve(fleet.workers().size());
  for (const auto& [id, slots] : scheduler.slots().workers()) {
    if (slots.is_open) {
      policy::WorkerView& view =
          outlook.workers.emplace_back(view_of(id, fleet.workers().at(id), outlook.now));
      view.free = slots.free;
      view.tasks = static_cast<int>(slots.lanes.size());
      view.may_release = slots.pool != fleet.manual_pool();
      view.free_since = slots.idle_since;
      view.ends_at = slots.ends_at;
    }
  }
  for (const auto& [id, worker] : fleet.workers()) {
    if (worker.phase == Phase::kBooting) {
      policy::WorkerView& view = outlook.workers.emplace_back(view_of(id, worker, outlook.now));
      view.is_booting = true;
      view.may_release = !initial.contains(id);
      view.free_since = std::max(outlook.now, worker.record.requested + outlook.pools[worker.pool].boot);
    }
  }
}

policy::Demand demand_of(const Workflow& workflow, StepIndex index) {
  const Step& step = workflow.job().steps[index];
  return {.job = workflow.id(),
          .step = step.name,
          .needs = step.needs,
          .pools = workflow.step(index).pools,
          .room = workflow.room(index),
          .duration = workflow.step(index).times.typical()};
}

/// A task that has outlasted a walltime is demand only for pools whose workers live longer.
std::vector<policy::Demand> outlasting_demands(const Workflow& workflow, StepIndex index) {
  const scheduling::TaskTable& tasks = workflow.tasks(index);
  std::vector<policy::Demand> demands;
  for (const auto& [position, outlasting] : workflow.step(index).walltimes_outlasted) {
    if (outlasting.pools_left.empty() || tasks.state(position) != TaskState::kReady) {
      continue;
    }
    policy::Demand own = demand_of(workflow, index);
    own.needs.memory = tasks.wants_of(position).memory;
    own.pools = outlasting.pools_left;
    own.has_outlasted = true;
    own.duration = workflow.step(index).times.expected(position);
    const auto same = std::ranges::find_if(demands, [&own](const policy::Demand& other) {
      return other.needs == own.needs && std::ranges::equal(other.pools, own.pools);
    });
    ++(same != demands.end() ? *same : demands.emplace_back(own)).tasks;
  }
  return demands;
}

void add_runnable(policy::Outlook& outlook, const Workflow& workflow, StepIndex index) {
  const scheduling::TaskTable& tasks = workflow.tasks(index);
  policy::Demand demand = demand_of(workflow, index);
  std::map<Bytes, std::int64_t, std::greater<>> by_memory{
      {demand.needs.memory, tasks.count(TaskState::kAssigned) - workflow.step(index).lanes}};
  for (const auto& [wants, queue] : tasks.queues()) {
    by_memory[wants.memory] += queue.size;
  }
  for (const policy::Demand& outlasting : outlasting_demands(workflow, index)) {
    by_memory[outlasting.needs.memory] -= outlasting.tasks;
    outlook.runnable.push_back(outlasting);
  }
  for (const auto& [memory, count] : by_memory) {
    demand.needs.memory = memory;
    demand.tasks = count;
    if (count > 0) {
      outlook.runnable.push_back(demand);
    }
  }
}

void add_upcoming(policy::Outlook& outlook, const Workflow& workflow, StepIndex index) {
  const StepRun& run = workflow.step(index);
  policy::Demand demand = demand_of(workflow, index);
  demand.tasks = run.tasks ? run.tasks->count(TaskState::kBlocked)
                           : workflow.expected_tasks(index).value_or(limits::kItemsInStep);
  if (demand.tasks > 0) {
    outlook.upcoming.push_back(demand);
  }
}

void add_goal(policy::Outlook& outlook, const Goal& goal, const Bill& bill) {
  Goal& all = outlook.goal;
  if (outlook.job_room.empty()) {
    all = goal;
  } else {
    if (goal.deadline && goal.deadline < all.deadline.value_or(kNever)) {
      all.deadline = goal.deadline;
      all.prefer = goal.prefer;
    }
    all.budget = all.budget && goal.budget ? std::optional(*all.budget += *goal.budget) : std::nullopt;
  }
  outlook.bill.cost += bill.cost;
  outlook.bill.worker_time += bill.worker_time;
}

}  // namespace

void add_job(policy::Outlook& outlook, const Workflow& workflow, const Bill& bill) {
  add_goal(outlook, workflow.goal(), bill);
  outlook.job_room[workflow.id()] = workflow.room();
  for (const StepIndex index : workflow.placement_order()) {
    if (workflow.step(index).has_ended()) {
      continue;
    }
    if (workflow.step(index).tasks) {
      add_runnable(outlook, workflow, index);
      outlook.expects_more = outlook.expects_more || workflow.tasks(index).count(TaskState::kAbsent) > 0;
    }
    add_upcoming(outlook, workflow, index);
  }
}

policy::Outlook survey(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                       const std::set<WorkerId>& initial, Time now) {
  policy::Outlook outlook{.now = now, .pools = view_pools(site, fleet, now), .scheduler = &scheduler};
  add_workers(outlook, scheduler, fleet, initial);
  for (const auto& [id, workflow] : scheduler.workflows()) {
    if (!workflow.is_closed() && !workflow.has_ended()) {
      add_job(outlook, workflow, fleet.bill(id, now));
    }
  }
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
