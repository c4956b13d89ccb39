// The part of Engine that begins, stops and ends jobs.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/appraisal.hpp"
#include "engine/engine.hpp"
#include "model/quantities.hpp"

namespace limber::engine {
namespace {

/// For a worker to stop a job's tasks. After that, it goes with them.
constexpr Duration kStopPatience = 5s;

std::vector<std::string> changes_between(const Goal& before, const Goal& after, Time now) {
  std::vector<std::string> changes;
  if (after.deadline != before.deadline) {
    changes.push_back(after.deadline ? fmt::format("the deadline is now {} away",
                                                   duration_text(std::max(*after.deadline - now, Duration{})))
                                     : "there is no deadline any more");
  }
  if (after.budget != before.budget) {
    changes.push_back(after.budget ? "the budget is now " + money_text(*after.budget)
                                   : "there is no budget any more");
  }
  return changes;
}

std::string why_out_of_money(Money budget, Money spent, Money unproven) {
  const std::string doubt =
      unproven > Money{}
          ? fmt::format(" workers that never called may have cost {} more,", money_text(unproven))
          : "";
  return fmt::format(
      "the job stops: {} of its budget of {} is spent,{} and {}", money_text(spent), money_text(budget),
      doubt, spent >= budget ? "nothing is left" : "the rest does not cover a worker's boot, task and lease");
}

}  // namespace

void Engine::on(const event::JobSubmitted& submitted) {
  jobs_[submitted.id] = {
      .started = submitted.started, .submitted = now_, .elapsed_before = submitted.elapsed_before};
  scheduler_.add_job(submitted, site_);
  if (submitted.experience) {
    fleet_.recall_boots(*submitted.experience);
  }
  awaits_first_tasks_ = true;
  note(Pacer::News::kPressing);
}

void Engine::on(const event::ItemsListed& listed) {
  if (!listed.listing) {
    effects_.notices.emplace_back(notice::Warning{to_text(listed.listing.error())});
  }
  scheduler_.workflow(listed.job).open(listed.step, listed.listing);
  greet_deferred();
  has_unranked_tasks_ = true;
  note(fleet_.workers().empty() ? Pacer::News::kUrgent : Pacer::News::kPressing);
}

void Engine::on(const event::StopAsked& stop) {
  JobRun& run = jobs_.at(stop.job);
  if (run.state != JobState::kRunning) {
    return;
  }
  close_job(stop.job, stop.as);
  if (stop.at_once && !std::exchange(run.stops_at_once, true)) {
    stop_tasks(scheduler_.assignments_of(stop.job));
  }
  note(Pacer::News::kUrgent);
}

void Engine::on(const event::GoalChanged& changed) {
  scheduling::Workflow& workflow = scheduler_.workflow(changed.job);
  for (std::string& change : changes_between(workflow.goal(), changed.goal, now_)) {
    record_decision(changed.job, std::move(change));
  }
  workflow.set_goal(changed.goal);
  arbiter_.on_goal_changed(changed.job);
  note(Pacer::News::kUrgent);
}

void Engine::close_job(JobId id, JobState as) {
  JobRun& run = jobs_.at(id);
  if (!run.stopped_as || as == JobState::kCancelled) {
    run.stopped_as = as;
  }
  scheduler_.workflow(id).close();
  std::set<WorkerId> holders;
  for (const scheduling::Assignment& assignment : scheduler_.assignments_of(id)) {
    holders.insert(assignment.worker);
  }
  for (const WorkerId worker : holders) {
    send(worker, order::Recall{});
  }
}

void Engine::stop_tasks(const std::vector<scheduling::Assignment>& assignments) {
  const bool workers_are_needed = job_with_work().has_value();
  for (const scheduling::Assignment& assignment : assignments) {
    if (!jobs_.at(assignment.task.job).stops_at_once) {
      continue;
    }
    send(assignment.worker, order::Stop{assignment.attempt.id});
    if (!workers_are_needed) {
      fleet_.give_ultimatum(assignment.worker, now_ + kStopPatience);
    }
  }
}

void Engine::stop_jobs_out_of_money() {
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    if (arbiter_.is_out_of_money(id, now_)) {
      close_job(id, JobState::kOverBudget);
      record_resizes();
      record_decision(id, why_out_of_money(workflow.goal().budget.value(), fleet_.bill(id, now_).cost,
                                           fleet_.unproven_cost(id)));
      note(Pacer::News::kUrgent);
    }
  }
}

void Engine::end_finished_jobs() {
  for (auto& [id, run] : jobs_) {
    const scheduling::Workflow& workflow = scheduler_.workflow(id);
    const bool has_stopped = workflow.is_closed() && workflow.lanes() == 0 && !workflow.is_listing();
    if (run.state != JobState::kRunning || !(workflow.has_ended() || has_stopped)) {
      continue;
    }
    run.work_ended = run.work_ended.value_or(now_);
    // The last job waits for its workers, so that its bill is whole and nothing outlives it.
    if (!fleet_.is_empty() && !job_with_work()) {
      continue;
    }
    if (workflow.has_ended()) {
      const TaskCounts tasks = status(id, now_).tasks();
      run.state = tasks.done == tasks.total() ? JobState::kDone : JobState::kFailed;
    } else {
      run.state = run.stopped_as.value();
    }
    if (run.state == JobState::kOverBudget) {
      price_the_rest(id, run);
    }
    effects_.once_durable.emplace_back(effect::EndJob{id});
  }
}

void Engine::price_the_rest(JobId id, JobRun& run) {
  const Appraisal rest = appraise_rest(site_, scheduler_, fleet_, id, now_);
  if (rest.is_known()) {
    run.cost_to_finish = std::ranges::min(rest.options, {}, &Appraisal::Option::cost).cost;
    run.budget_to_finish = fleet_.bill(id, now_).cost;
    *run.budget_to_finish += fleet_.unproven_cost(id);
    // Only `auto` chooses its size to fit a budget. Another policy may take the dearest.
    const auto [least, most] = std::ranges::minmax(rest.options, {}, &Appraisal::Option::budget_needed);
    // The least leaves nothing for a run that fills its workers' paid time less well.
    const Money thrifty{least.budget_needed.millionths + least.budget_needed.millionths / 10};
    *run.budget_to_finish += policy_->name() == "auto" ? thrifty : most.budget_needed;
  } else if (const Money timed = least_cost_of_rest(site_, scheduler_.workflow(id));
             timed > Money{} && !rest.unknown_steps.empty()) {
    const std::int64_t others = std::ssize(rest.unknown_steps) - 1;
    effects_.notices.emplace_back(notice::Warning{fmt::format(
        R"(finishing would cost at least {} more, besides step "{}"{}, whose cost is not known yet)",
        money_text(timed), printable(rest.unknown_steps[0]),
        others > 0 ? " and " + count_text(others, "other") : "")});
  }
}

bool Engine::is_listing() const {
  return std::ranges::any_of(scheduler_.workflows(),
                             [](const auto& entry) { return entry.second.is_listing(); });
}

std::optional<JobId> Engine::job_with_work() const {
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    if (!workflow.is_closed() && !workflow.has_ended()) {
      return id;
    }
  }
  return std::nullopt;
}

}  // namespace limber::engine
