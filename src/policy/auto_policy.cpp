#include "policy/auto_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/quantities.hpp"
#include "policy/supply.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::policy {
namespace {

/// How long a worker at hand waits for a step that is still to come.
constexpr Duration kWaitAtHand = 250ms;

bool is_worker_at_hand(const Outlook& outlook, const WorkerView& worker) {
  return worker.pool < outlook.pools.size() && is_at_hand(outlook.pools[worker.pool]);
}

void release_from(Time when, const Outlook& outlook, const WorkerView& worker, std::string why,
                  Proposal& proposal) {
  if (outlook.now >= when) {
    proposal.releases.push_back({.worker = worker.id, .why = std::move(why)});
  } else {
    proposal.review_at = std::min(proposal.review_at, when);
  }
}

void use_workers_at_hand(const Outlook& outlook, Proposal& proposal) {
  if (std::ranges::none_of(outlook.pools, is_at_hand)) {
    return;
  }
  Supply supply(outlook, proposal);
  for (const Demand& demand : outlook.runnable) {
    std::int64_t lacking = supply.pack(demand);
    for (const PoolIndex pool : demand.pools) {
      if (lacking > 0 && supply.has_room(pool) && is_at_hand(outlook.pools[pool])) {
        lacking -= supply.launch(
            demand, pool, lacking,
            fmt::format("{} of {} would wait for a slot", count_text(lacking, "task"), demand.step));
      }
    }
  }
  for (std::size_t index = 0; index < outlook.workers.size(); ++index) {
    const WorkerView& worker = outlook.workers[index];
    if (worker.is_idle() && worker.may_release && !supply.is_used(index) &&
        is_worker_at_hand(outlook, worker)) {
      release_from(worker.free_since + (outlook.upcoming.empty() ? Duration{} : kWaitAtHand), outlook, worker,
                   "nothing to run", proposal);
    }
  }
  proposal.review_at = std::min(proposal.review_at, next_succession(outlook));
}

/// A plan sees steps, not the odd task that needs more, so these are spared whatever it says: for each demand
/// that would be left with no worker, one; and all that can run a task which outlasted a walltime.
std::set<WorkerId> last_resorts(const Outlook& outlook, const Plan& plan) {
  std::set<WorkerId> spared;
  for (const Demand& demand : outlook.runnable) {
    const auto can_run = [&](const WorkerView& worker) { return outlook.can_run(worker, demand); };
    const auto stays = [&](const WorkerView& worker) {
      return can_run(worker) && (!plan.partings.contains(worker.id) || spared.contains(worker.id));
    };
    if (demand.has_outlasted) {
      for (const WorkerView& worker : outlook.workers) {
        if (can_run(worker)) {
          spared.insert(worker.id);
        }
      }
    } else if (demand.room > 0 && std::ranges::none_of(outlook.workers, stays)) {
      if (const auto found = std::ranges::find_if(outlook.workers, can_run); found != outlook.workers.end()) {
        spared.insert(found->id);
      }
    }
  }
  return spared;
}

/// A look-ahead that is under way counts on the workers that it saw, so none is released meanwhile.
void part(const Outlook& outlook, const Plan& plan, bool is_looking_ahead, Proposal& proposal) {
  const std::set<WorkerId> spared =
      plan.partings.empty() ? std::set<WorkerId>{} : last_resorts(outlook, plan);
  for (const WorkerView& worker : outlook.workers) {
    const auto parting = plan.partings.find(worker.id);
    if (parting == plan.partings.end() || !worker.may_release || spared.contains(worker.id)) {
      continue;
    }
    if (const auto rest = plan.rests.find(worker.id);
        rest != plan.rests.end() && outlook.now >= rest->second) {
      proposal.resting.push_back(worker.id);
    } else if (rest != plan.rests.end()) {
      proposal.review_at = std::min(proposal.review_at, rest->second);
    }
    if (worker.tasks == 0 && !is_looking_ahead) {
      const Time idle_enough = worker.is_booting ? outlook.now : worker.free_since + parting->second.grace;
      const bool is_queued =
          worker.is_booting && outlook.pools[worker.pool].spec->billing.from == Billing::From::kStart;
      release_from(is_queued ? outlook.now : std::max(idle_enough, worker.paid_until - kReleaseMargin),
                   outlook, worker, parting->second.why, proposal);
    }
  }
}

void serve_the_unserved(const Outlook& outlook, Proposal& proposal) {
  for (const Demand& demand : outlook.runnable) {
    const auto will_do = [&](const WorkerView& worker) {
      return worker.is_idle() ? outlook.can_run(worker, demand)
                              : worker.size.holds(demand.needs) && demand.allows(worker.pool);
    };
    if (!proposal.launches.empty() || demand.room == 0 || std::ranges::any_of(outlook.workers, will_do)) {
      continue;
    }
    Supply supply(outlook, proposal);
    for (const PoolIndex pool : demand.pools) {
      if (supply.launch(demand, pool, 1, fmt::format("no worker can run the tasks of {}", demand.step)) > 0) {
        break;
      }
    }
  }
}

/// They are known to be long, so each is worth a slot.
void serve_the_outlasting(const Outlook& outlook, Proposal& proposal) {
  if (!proposal.launches.empty() || std::ranges::none_of(outlook.runnable, &Demand::has_outlasted)) {
    return;
  }
  Supply supply(outlook, proposal);
  for (const Demand& demand : outlook.runnable) {
    std::int64_t lacking = demand.has_outlasted ? supply.pack(demand) : 0;
    for (const PoolIndex pool : demand.pools) {
      lacking -= supply.launch(demand, pool, lacking,
                               fmt::format("{} of {} outlasted the walltime of another pool",
                                           count_text(lacking, "task"), demand.step));
    }
  }
}

/// Workers that the plan counts on may have gone while it was made. Others then stay in their place.
void make_up_for_the_gone(const Outlook& outlook, Plan& plan) {
  auto staying = static_cast<std::size_t>(std::ranges::count_if(
      outlook.workers, [&](const WorkerView& worker) { return !plan.partings.contains(worker.id); }));
  for (auto worker = outlook.workers.begin(); staying < plan.kept && worker != outlook.workers.end();
       ++worker) {
    staying += plan.partings.erase(worker->id);
    plan.rests.erase(worker->id);
  }
}

bool has_tasks_to_start(const Outlook& outlook) {
  return !outlook.runnable.empty() || !outlook.upcoming.empty() || outlook.expects_more;
}

}  // namespace

Proposal AutoPolicy::propose(const Outlook& outlook) {
  Proposal proposal;
  note_goal(outlook);
  use_workers_at_hand(outlook, proposal);
  if (outlook.goal.deadline || !std::ranges::all_of(outlook.pools, is_at_hand)) {
    const bool is_fresh = std::exchange(has_search_ended_, false);
    if (is_fresh) {
      adopt(outlook, proposal);
    }
    if (plan_ && has_tasks_to_start(outlook)) {
      order(outlook, *plan_, proposal);
      part(outlook, *plan_, search_ != nullptr, proposal);
    }
    if (is_fresh && plan_) {
      serve_the_unserved(outlook, proposal);
    }
    serve_the_outlasting(outlook, proposal);
    const Time due = plan_ ? pacing_.due(outlook, *plan_) : outlook.now;
    if (!search_ && due <= outlook.now && !(is_fresh && !proposal.launches.empty())) {
      proposal.search = search_ = look_ahead(outlook);
    } else if (!search_) {
      proposal.review_at = std::min(proposal.review_at, std::max(due, outlook.now + 1ms));
    }
  }
  for (const WorkerView& worker : outlook.workers) {
    if (!has_tasks_to_start(outlook) && worker.tasks == 0 && worker.may_release &&
        !is_worker_at_hand(outlook, worker)) {
      proposal.releases.push_back({.worker = worker.id, .why = "no task is left to start"});
    }
  }
  make_room(outlook, proposal);
  return proposal;
}

void AutoPolicy::note_goal(const Outlook& outlook) {
  int allowed = 0;
  for (const PoolView& pool : outlook.pools) {
    allowed += pool.spec->max;
  }
  if (allowed > std::exchange(workers_allowed_, allowed)) {
    most_workers_.reset();
  }
  if (since_ && outlook.goal == goal_) {
    return;
  }
  since_ = since_ && outlook.goal.deadline == goal_.deadline ? since_ : outlook.now;
  goal_ = outlook.goal;
  plan_.reset();
  gravest_told_.reset();
  most_workers_.reset();
  is_search_outdated_ = search_ != nullptr;
}

void AutoPolicy::adopt(const Outlook& outlook, Proposal& proposal) {
  const std::shared_ptr<LookAhead> search = std::exchange(search_, nullptr);
  if (!search || std::exchange(is_search_outdated_, false)) {
    return;
  }
  Plan& plan = plan_.emplace(search->take_plan());
  make_up_for_the_gone(outlook, plan);
  pacing_.on_ended(outlook, plan);
  proposal.priorities = std::move(plan.priorities);
  std::erase_if(proposal.priorities,
                [&](const Priorities& own) { return !outlook.job_room.contains(own.job); });
  if (plan.trouble && plan.trouble->kind > gravest_told_) {
    gravest_told_ = plan.trouble->kind;
    proposal.warnings.push_back(plan.trouble->warning);
  }
  if (goal_.prefer == Prefer::kCost && goal_.deadline && plan.prospect && !most_workers_) {
    most_workers_ = std::max(plan.course.size, 1);
  }
}

void AutoPolicy::order(const Outlook& outlook, Plan& plan, Proposal& proposal) const {
  // An order stands until it is filled, since the launch rate may let only a part through.
  std::erase_if(plan.orders, [&](Plan::Order& order) {
    const auto held = std::ranges::count_if(outlook.workers, [&](const WorkerView& worker) {
      return worker.pool == order.launch.pool && worker.type == order.launch.type;
    });
    order.count = std::min(order.count, order.target - static_cast<int>(held));
    const PoolView& pool = outlook.pools[order.launch.pool];
    // A plan does not know which tasks have outlasted a pool's walltime.
    const auto allows = [&](const Demand& demand) { return demand.allows(order.launch.pool); };
    const bool is_of_use =
        std::ranges::any_of(outlook.runnable, allows) || std::ranges::any_of(outlook.upcoming, allows);
    if (order.count > 0 && is_of_use && pool.offers[order.launch.type] &&
        outlook.job_room.contains(order.launch.job)) {
      proposal.launches.insert(proposal.launches.end(), std::min(order.count, pool.room), order.launch);
    }
    return order.count <= 0;
  });
}

std::shared_ptr<LookAhead> AutoPolicy::look_ahead(const Outlook& outlook) {
  Work work = reader_.read(outlook);
  LookAhead::Brief brief{.now = outlook.now};
  for (const auto& [job, room] : outlook.job_room) {
    brief.steps_in_job.emplace_back(job, outlook.scheduler->workflows().at(job).job().steps.size());
  }
  if (plan_) {
    brief.followed = plan_->course;
    brief.loss = plan_->loss;
    brief.depth = pacing_.depth(outlook, *plan_, work.seen_levels.size());
  }
  brief.most_workers = most_workers_.value_or(brief.most_workers);
  pacing_.on_started(outlook, work.seen_levels.size());
  return std::make_shared<LookAhead>(Scene(outlook, std::move(work), since_.value()), std::move(brief));
}

}  // namespace limber::policy
