// The part of Engine that answers questions.

#include <algorithm>

#include "engine/engine.hpp"
#include "engine/waiting.hpp"

namespace limber::engine {

Item Engine::item(TaskRef task) const {
  return scheduler_.workflows().at(task.job).tasks(task.step).items()->at(task.position);
}

JobStatus Engine::status(JobId id, Time now) const {
  const JobRun& run = jobs_.at(id);
  const scheduling::Workflow& workflow = scheduler_.workflows().at(id);
  JobStatus status{.id = id,
                   .name = workflow.job().name,
                   .state = run.state,
                   .policy = policy_->name(),
                   .started = run.started,
                   .as_of = now,
                   .elapsed = run.elapsed_before + (run.work_ended.value_or(now) - run.submitted),
                   .bill = fleet_.bill(id, now),
                   .goal = workflow.goal(),
                   .deadline_met = deadline_met(id, now),
                   .cost_to_finish = run.cost_to_finish,
                   .budget_to_finish = run.budget_to_finish};
  for (StepIndex step = 0; step < workflow.job().steps.size(); ++step) {
    status.steps.push_back(workflow.status(step));
  }
  if (run.state != JobState::kRunning) {
    return status;
  }
  status.pools = pool_statuses();
  if (run.stopped_as) {
    return status;
  }
  if (const auto prospect = policy_->prospect(); prospect && job_with_work() == id) {
    status.time_left = std::max(prospect->ends - now, Duration{});
    status.expected_cost = std::max(prospect->cost, status.bill.cost);
  } else if (const scheduling::Capacity cpus = capacity(); cpus.later > 0 || workflow.ready_steps().empty()) {
    status.time_left = forecast(workflow, scheduler_.slots(), cpus, now).time_left;
  }
  return status;
}

Experience Engine::experience(JobId id) const {
  Experience experience = scheduler_.workflows().at(id).experience();
  experience.boots = fleet_.boots_seen();
  return experience;
}

Result<std::string> Engine::why_waiting(TaskRef task, Time now) const {
  return engine::why_waiting(site_, scheduler_, fleet_, task, now);
}

bool Engine::is_idle() const {
  return fleet_.is_empty() &&
         std::ranges::none_of(jobs_, [](const auto& job) { return job.second.state == JobState::kRunning; });
}

std::optional<bool> Engine::deadline_met(JobId id, Time now) const {
  const JobRun& run = jobs_.at(id);
  const scheduling::Workflow& workflow = scheduler_.workflows().at(id);
  const std::optional<Time> deadline = workflow.goal().deadline;
  if (!deadline) {
    return std::nullopt;
  }
  if (workflow.has_ended()) {
    return run.work_ended.value_or(now) <= *deadline;
  }
  const bool may_go_on = run.state == JobState::kRunning || run.state == JobState::kInterrupted;
  return may_go_on && now <= *deadline ? std::nullopt : std::optional(false);
}

std::vector<PoolStatus> Engine::pool_statuses() const {
  std::vector<PoolStatus> statuses;
  for (PoolIndex index = 0; index <= fleet_.manual_pool(); ++index) {
    const fleet::PoolState& pool = fleet_.pool(index);
    const bool is_manual = index == fleet_.manual_pool();
    if (!is_manual || pool.held() > 0) {
      statuses.push_back(
          {.name = is_manual ? std::string(kManualPool) : site_.pools[index].name,
           .booting = pool.count(fleet::Worker::Phase::kBooting),
           .ready = pool.count(fleet::Worker::Phase::kReady) + pool.count(fleet::Worker::Phase::kDraining),
           .problem = pool.gate.problem()});
    }
  }
  return statuses;
}

}  // namespace limber::engine
