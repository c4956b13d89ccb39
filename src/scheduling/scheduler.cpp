#include "scheduling/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/quantities.hpp"
#include "scheduling/walltime.hpp"

namespace limber::scheduling {
namespace {

constexpr int kEpochShift = 40;

constexpr int kMostWalltimesOutlasted = 3;

notice::TaskStarted start_of(const Assignment& assignment) {
  return {.task = assignment.task, .worker = assignment.worker, .attempt = assignment.attempt.number};
}

}  // namespace

Scheduler::Scheduler(std::size_t pool_count, std::uint32_t epoch)
    : slots_(pool_count), last_attempt_(std::uint64_t{epoch} << kEpochShift) {}

Workflow& Scheduler::add_job(const event::JobSubmitted& submitted, const Site& site) {
  for (StepIndex step = 0; step < submitted.keys.size(); ++step) {
    steps_by_key_[submitted.keys[step]] = {submitted.id, step};
  }
  return workflows_.try_emplace(submitted.id, submitted, site).first->second;
}

std::vector<AttemptId> Scheduler::attach(WorkerId worker, PoolIndex pool, const MachineType& type,
                                         const std::vector<Attempt>& held, Time now, Effects& effects) {
  slots_.add(worker, pool, type, now);
  detach(worker);
  std::set<AttemptId> unmatched;
  for (const Attempt& attempt : held) {
    unmatched.insert(attempt.id);
  }
  std::vector<AttemptId> dropped;
  for (const Assignment& assignment : assignments_on(worker)) {
    if (unmatched.erase(assignment.attempt.id) == 0) {
      dropped.push_back(assignment.attempt.id);
    }
  }
  gave_back(worker, dropped, now, effects);

  std::vector<AttemptId> unwanted;
  for (const Attempt& attempt : held) {
    if (unmatched.erase(attempt.id) == 0) {
      continue;
    }
    const auto task = locate(attempt.task);
    const Lane* lane = slots_.lane(worker, attempt.lane);
    const bool suits_lane = lane == nullptr || (lane->running().attempt.task.step == attempt.task.step &&
                                                lane->running().attempt.reserved == attempt.reserved);
    if (task && suits_lane && workflow(task->job).adopt(task->step, task->position, attempt.number)) {
      push({.worker = worker, .task = *task, .attempt = attempt}, now, effects);
    } else {
      unwanted.push_back(attempt.id);
      unwanted_[attempt.id] = worker;
    }
  }
  return unwanted;
}

void Scheduler::detach(WorkerId worker) {
  slots_.set_open(worker, false);
  std::erase_if(unwanted_, [&](const auto& entry) { return entry.second == worker; });
}

Time Scheduler::admit_arrivals(Time now) {
  Time next = kNever;
  for (auto& [id, workflow] : workflows_) {
    next = std::min(next, workflow.admit_arrivals(now));
  }
  return next;
}

void Scheduler::remove_worker(WorkerId worker, const Outcome& outcome, Blame blame, Time now,
                              Effects& effects) {
  detach(worker);
  // From the back, so that no prefetched task is taken to have started.
  const std::vector<Assignment> held = assignments_on(worker);
  for (auto assignment = held.rbegin(); assignment != held.rend(); ++assignment) {
    const Lane& lane = *slots_.lane(worker, assignment->attempt.lane);
    if (lane.assigned.size() > 1) {
      put_back(*assignment, now, effects);
    } else {
      Outcome ending = outcome;
      ending.usage.wall =
          std::clamp(slots_.at(worker).ends_at, lane.started, std::max(now, lane.started)) - lane.started;
      if (blame == Blame::kNotTheTasks) {
        cut_off(*assignment, ending, blame, now, effects);
      } else {
        // It may have died long before it was missed, so this says little of the task's length.
        conclude(*assignment, ending, judge_attempt(*assignment, ending, blame), now, effects);
      }
    }
  }
  slots_.remove(worker);
}

void Scheduler::finished(WorkerId worker, const report::Finished& report, Time now, Effects& effects) {
  unwanted_.erase(report.attempt.id);
  if (const Lane* lane = slots_.lane(worker, report.attempt.lane)) {
    const auto found = std::ranges::find(lane->assigned, report.attempt.id,
                                         [](const Assignment& one) { return one.attempt.id; });
    if (found != lane->assigned.end()) {
      if (lane->assigned.size() > 1) {
        moving_lanes_.emplace(worker, report.attempt.lane);
      }
      on_ended(Assignment{*found}, report.outcome, now, effects);
      return;
    }
  }
  // Work that was finished for a step or an item that is not now in play may be wanted by a later `resume`.
  if (report.outcome.ok() && !locate(report.attempt.task)) {
    effects.records.emplace_back(AttemptRecord{.task = report.attempt.task,
                                               .number = report.attempt.number,
                                               .verdict = Verdict::kDone,
                                               .worker = worker,
                                               .ended = now,
                                               .outcome = report.outcome});
  }
}

void Scheduler::gave_back(WorkerId worker, const std::vector<AttemptId>& attempts, Time now,
                          Effects& effects) {
  const std::set<AttemptId> returned(attempts.begin(), attempts.end());
  const std::vector<Assignment> held = assignments_on(worker);
  for (auto assignment = held.rbegin(); assignment != held.rend(); ++assignment) {
    if (!returned.contains(assignment->attempt.id)) {
      continue;
    }
    if (slots_.lane(worker, assignment->attempt.lane)->running().attempt.id == assignment->attempt.id) {
      // Its start was announced, so its end must be.
      effects.notices.emplace_back(notice::TaskFinished{assignment->task,
                                                        {.task = assignment->attempt.task,
                                                         .number = assignment->attempt.number,
                                                         .verdict = Verdict::kRerun,
                                                         .worker = worker,
                                                         .ended = now,
                                                         .outcome = {.ending = Ending::kStopped}}});
    }
    moving_lanes_.erase({worker, assignment->attempt.lane});
    put_back(*assignment, now, effects);
  }
}

std::vector<Assignment> Scheduler::assignments_of(JobId job) const {
  std::vector<Assignment> all;
  for (const auto& [worker, slots] : slots_.workers()) {
    for (const auto& [id, lane] : slots.lanes) {
      if (lane.running().task.job == job) {
        all.insert(all.end(), lane.assigned.begin(), lane.assigned.end());
      }
    }
  }
  return all;
}

std::int64_t Scheduler::failures(JobId job) const {
  const auto found = failures_.find(job);
  return found == failures_.end() ? 0 : found->second;
}

void Scheduler::push(const Assignment& assignment, Time now, Effects& effects) {
  if (slots_.push(assignment, now)) {
    workflow(assignment.task.job).count_lane(assignment.task.step, +1);
    effects.notices.emplace_back(start_of(assignment));
  }
}

void Scheduler::erase(const Assignment& assignment, Time now, Effects& effects) {
  const Lane& lane = *slots_.lane(assignment.worker, assignment.attempt.lane);
  const bool was_running = lane.running().attempt.id == assignment.attempt.id;
  if (slots_.erase(assignment, now)) {
    workflow(assignment.task.job).count_lane(assignment.task.step, -1);
  } else if (was_running) {
    effects.notices.emplace_back(start_of(lane.running()));
  }
}

void Scheduler::put_back(const Assignment& assignment, Time now, Effects& effects) {
  erase(assignment, now, effects);
  workflow(assignment.task.job).put_back(assignment.task.step, assignment.task.position);
}

void Scheduler::on_ended(const Assignment& assignment, const Outcome& outcome, Time now, Effects& effects) {
  const Workflow& flow = workflow(assignment.task.job);
  if (outcome.ending != Ending::kStopped || flow.is_closed()) {
    conclude(assignment, outcome, judge_attempt(assignment, outcome, Blame::kUnknown), now, effects);
    return;
  }
  const WorkerSlots& worker = slots_.at(assignment.worker);
  Outcome lost = outcome;
  lost.ending = Ending::kWorkerLost;
  if (is_expiring(worker, now)) {
    lost.detail = ends_by_walltime(flow.step(assignment.task.step), worker) ? "its walltime ended"
                                                                            : "its machine was taken back";
    cut_off(assignment, lost, Blame::kNotTheTasks, now, effects);
  } else {
    lost.detail = "it was told to end";
    cut_off(assignment, lost, Blame::kUnknown, now, effects);
  }
}

void Scheduler::cut_off(const Assignment& assignment, Outcome outcome, Blame blame, Time now,
                        Effects& effects) {
  const auto [job, step, position] = assignment.task;
  Workflow& flow = workflow(job);
  const WorkerSlots& worker = slots_.at(assignment.worker);
  flow.note_cut_off(step, position, worker.length_of(outcome.usage.wall));
  Judgement judgement = judge_attempt(assignment, outcome, blame);
  if (is_expiring(worker, now) && had_whole_walltime(flow.step(step), worker, outcome.usage.wall) &&
      flow.note_outlasted_walltime(step, position, pools_that_outlive(flow.step(step), worker)) >=
          kMostWalltimesOutlasted) {
    judgement.verdict = Verdict::kFailed;
    outcome.detail = fmt::format(
        "it outlasted a whole walltime {} times, and was last stopped after {}; split the task, or raise "
        "`walltime`",
        kMostWalltimesOutlasted, duration_text(outcome.usage.wall));
  }
  conclude(assignment, outcome, judgement, now, effects);
}

Judgement Scheduler::judge_attempt(const Assignment& assignment, const Outcome& outcome, Blame blame) const {
  const auto [job, step, position] = assignment.task;
  const Workflow& flow = workflows_.at(job);
  const Bytes launchable = flow.step(step).most_memory;
  const Judgement judgement =
      judge(flow.job().steps[step], assignment.attempt, outcome, blame, flow.tasks(step).setbacks(position),
            launchable > 0 ? launchable : slots_.at(assignment.worker).size.memory);

  if (judgement.verdict == Verdict::kFailed && flow.reruns_failed() &&
      is_from_earlier_epoch(assignment.attempt.id)) {
    return {.verdict = Verdict::kRerun, .setbacks = {.attempts = assignment.attempt.number}};
  }
  return judgement;
}

void Scheduler::conclude(const Assignment& assignment, const Outcome& outcome, const Judgement& judgement,
                         Time now, Effects& effects) {
  const auto [job, step, position] = assignment.task;
  Workflow& flow = workflow(job);
  const AttemptRecord record{.task = assignment.attempt.task,
                             .number = assignment.attempt.number,
                             .verdict = judgement.verdict,
                             .worker = assignment.worker,
                             .ended = now,
                             .outcome = outcome,
                             .raised_memory = judgement.setbacks.raised_memory};
  effects.records.emplace_back(record);
  effects.notices.emplace_back(notice::TaskFinished{assignment.task, record});
  erase(assignment, now, effects);

  if (judgement.verdict == Verdict::kRetry || judgement.verdict == Verdict::kRerun) {
    flow.put_back(step, position, judgement.setbacks);
    return;
  }
  flow.finish(step, position, outcome.ok(), slots_.at(assignment.worker).length_of(outcome.usage.wall));
  if (judgement.verdict == Verdict::kFailed) {
    ++failures_[job];
  }
}

std::vector<Assignment> Scheduler::assignments_on(WorkerId worker) const {
  std::vector<Assignment> all;
  if (const WorkerSlots* slots = slots_.find(worker)) {
    for (const auto& [id, lane] : slots->lanes) {
      all.insert(all.end(), lane.assigned.begin(), lane.assigned.end());
    }
  }
  return all;
}

bool Scheduler::is_from_earlier_epoch(AttemptId attempt) const {
  return number(attempt) >> kEpochShift != last_attempt_ >> kEpochShift;
}

std::optional<TaskRef> Scheduler::locate(TaskKey key) {
  const auto found = steps_by_key_.find(key.step);
  if (found == steps_by_key_.end()) {
    return std::nullopt;
  }
  const auto [job, step] = found->second;
  const auto position = workflow(job).position_of(step, key.serial);
  return position ? std::optional(TaskRef{job, step, *position}) : std::nullopt;
}

}  // namespace limber::scheduling
