// The part of Engine that asks the policy, and hands its proposals to the arbiter and the scheduler.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/engine.hpp"
#include "engine/outlook.hpp"
#include "engine/succession.hpp"

namespace limber::engine {
namespace {

/// The longest that a job's first tasks are held back, for a search or for workers that are up from the
/// start.
constexpr Duration kFirstPlanPatience = 50ms;
/// A step is this much less work to look at than a worker.
constexpr std::int64_t kStepsInWorker = 5;

}  // namespace

void Engine::on(const event::MaxChanged& changed) {
  Pool& pool = site_.pools.at(changed.pool);
  if (const auto job = job_with_work(); job && pool.max != changed.max) {
    record_decision(*job, fmt::format("the max of pool {} is now {}", pool.name, changed.max));
  }
  pool.max = changed.max;
  pool.min = std::min(pool.min, pool.max);
  note(Pacer::News::kUrgent);
}

void Engine::on(const event::SearchEnded& /*ended*/) {
  is_searching_ = false;
  policy_->on_search_ended();
  has_unranked_tasks_ = has_unranked_tasks_ || awaits_first_tasks_;
  note(Pacer::News::kUrgent);
}

void Engine::plan_and_dispatch() {
  arbiter_.hold_maxes(now_, effects_);
  const auto payer = job_with_work();
  if (payer && !open_pools()) {
    pacer_.on_asked(outlook_size(), now_);
    return;
  }
  const bool is_patient = payer && first_plan_by_ && now_ < *first_plan_by_;
  if (is_patient && arbiter_.awaits_warm_workers()) {
    return;
  }
  // What is placed cannot be reordered, so the policy comes first where there are new tasks to rank.
  if (std::exchange(has_unranked_tasks_, false) && payer && (awaits_first_tasks_ || pacer_.can_afford())) {
    consult_policy(*payer);
  }
  if (is_patient && is_searching_ && awaits_first_tasks_) {
    return;
  }
  first_plan_by_.reset();
  dispatch();
  if (scheduler_.slots().has_room()) {
    pacer_.press();
  }
  resize();
}

// Returns whether they are open.
bool Engine::open_pools() {
  const JobId payer = job_with_work().value();
  const scheduling::Workflow& first = scheduler_.workflow(payer);
  // A resumed job may turn out to have nothing left to do.
  if (first.is_listing() && first.ready_steps().empty() && first.lanes() == 0) {
    return arbiter_.has_opened();
  }
  if (!arbiter_.has_opened()) {
    first_plan_by_ = now_ + kFirstPlanPatience;
    arbiter_.open_pools(payer, now_, effects_);
  }
  return true;
}

void Engine::resize() {
  const bool is_due = now_ >= pacer_.due_at();
  if (const auto payer = job_with_work(); payer && is_due) {
    arbiter_.release_expiring(now_, effects_);
    consult_policy(*payer);
  } else if (!payer && (is_due || std::ranges::all_of(scheduler_.workflows(), [](const auto& entry) {
                          return entry.second.lanes() == 0;
                        }))) {
    const bool was_stopped =
        std::ranges::any_of(jobs_, [](const auto& job) { return job.second.stopped_as.has_value(); });
    if (fleet_.active() > 0) {
      arbiter_.release_idle(was_stopped || jobs_.empty() ? "the job was stopped" : "no task is left", now_,
                            effects_);
    }
    pacer_.on_asked(outlook_size(), now_);
    pacer_.ask_again_at(kNever);
  }
}

void Engine::consult_policy(JobId payer) {
  policy::Outlook outlook = survey(site_, scheduler_, fleet_, arbiter_.initial_workers(), now_);
  const Time succession = show_room_for_successors(outlook);
  policy::Proposal proposal = policy_->propose(outlook);
  pacer_.on_asked(outlook_size(), now_);
  for (const Priorities& priorities : proposal.priorities) {
    scheduler_.prioritise(priorities);
  }
  for (const WorkerId worker : scheduler_.set_resting(proposal.resting)) {
    send(worker, order::Recall{});
  }
  // Either may let a task start that could not before.
  if (std::exchange(resting_, proposal.resting) != proposal.resting || !proposal.priorities.empty()) {
    tick_is_due_ = true;
  }
  for (std::string& warning : proposal.warnings) {
    if (warned_.insert(warning).second) {
      effects_.notices.emplace_back(notice::Warning{std::move(warning)});
    }
  }
  pacer_.ask_again_at(
      std::min({proposal.review_at, succession, arbiter_.apply(proposal, payer, now_, effects_)}));
  if (proposal.search) {
    is_searching_ = true;
    effects_.at_once.emplace_back(effect::RunSearch{std::move(proposal.search)});
  }
  follow_up();
  stop_jobs_out_of_money();
}

void Engine::hold_budgets() {
  arbiter_.hold_budgets(now_, effects_);
  follow_up();
}

std::int64_t Engine::outlook_size() const {
  std::int64_t steps = 0;
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    steps += workflow.has_ended() ? 0 : std::ssize(workflow.job().steps);
  }
  return std::ssize(fleet_.workers()) + steps / kStepsInWorker;
}

scheduling::Capacity Engine::capacity() const {
  return capacity_of(site_, fleet_, policy_->workers_wanted() == 0);
}

}  // namespace limber::engine
