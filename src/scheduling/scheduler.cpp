#include "scheduling/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "scheduling/verdict.hpp"

namespace limber::scheduling {
namespace {

constexpr int kEpochShift = 40;

/// A lane holds about this much work beyond its running task, so a task that lasts longer is never
/// prefetched.
constexpr Duration kPrefetchHorizon = 25ms;
constexpr std::int64_t kMostPrefetched = 64;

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

std::vector<AttemptId> Scheduler::attach(WorkerId worker, PoolIndex pool, Resources size,
                                         const std::vector<Attempt>& held, Time now, Effects& effects) {
  slots_.add(worker, pool, size, now);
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

void Scheduler::remove_worker(WorkerId worker, const Outcome& outcome, Time now, Effects& effects) {
  detach(worker);
  // From the back, so that no prefetched task is taken to have started.
  const std::vector<Assignment> held = assignments_on(worker);
  for (auto assignment = held.rbegin(); assignment != held.rend(); ++assignment) {
    const Lane& lane = *slots_.lane(worker, assignment->attempt.lane);
    if (lane.assigned.size() > 1) {
      put_back(*assignment, now, effects);
    } else {
      Outcome ending = outcome;
      ending.usage.wall = now - lane.started;
      conclude(*assignment, ending, now, effects);
    }
  }
  slots_.remove(worker);
}

std::vector<Assignment> Scheduler::place(Time now, Effects& effects) {
  if (!unwanted_.empty()) {
    return {};
  }
  std::vector<Workflow*> hungry;
  for (auto& [id, workflow] : workflows_) {
    if (!workflow.is_closed() && !workflow.ready_steps().empty()) {
      hungry.push_back(&workflow);
    }
  }
  // A lane that is kept full never frees its slot for another job.
  const bool may_prefetch = hungry.size() == 1;

  std::vector<Assignment> placed;
  while (!hungry.empty() && slots_.has_room()) {
    const auto hungriest = std::ranges::min_element(hungry, {}, &Workflow::cpus_in_use);
    if (const auto assignment = place_one(**hungriest, now, effects)) {
      placed.push_back(*assignment);
    } else {
      hungry.erase(hungriest);
    }
  }
  for (const auto& [worker, lane] : std::exchange(moving_lanes_, {})) {
    if (may_prefetch) {
      prefetch(worker, lane, now, effects, placed);
    }
  }
  return placed;
}

void Scheduler::finished(WorkerId worker, const report::Finished& report, Time now, Effects& effects) {
  unwanted_.erase(report.attempt.id);
  if (const Lane* lane = slots_.lane(worker, report.attempt.lane)) {
    const auto found = std::ranges::find(lane->assigned, report.attempt.id,
                                         [](const Assignment& one) { return one.attempt.id; });
    if (found != lane->assigned.end()) {
      moving_lanes_.emplace(worker, report.attempt.lane);
      Outcome outcome = report.outcome;
      if (outcome.ending == Ending::kStopped && !workflow(found->task.job).is_closed()) {
        outcome.ending = Ending::kWorkerLost;
        outcome.detail = "it was told to end";
      }
      conclude(Assignment{*found}, outcome, now, effects);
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

std::optional<Assignment> Scheduler::place_one(Workflow& workflow, Time now, Effects& effects) {
  const auto& ready = workflow.ready_steps();
  for (auto entry = ready.begin(); entry != ready.end() && workflow.room() > 0;) {
    const StepIndex step = entry->second;
    const StepRun& run = workflow.step(step);
    if (!slots_.fullest_that_holds(workflow.job().steps[step].needs, false, run.pools)) {
      entry = ready.lower_bound({run.next_unlike_rank, 0});
    } else if (const auto assignment = place_from(workflow, step, now, effects)) {
      return assignment;
    } else {
      ++entry;
    }
  }
  return std::nullopt;
}

std::optional<Assignment> Scheduler::place_from(Workflow& workflow, StepIndex step, Time now,
                                                Effects& effects) {
  for (const auto& [wants, queue] : workflow.tasks(step).queues()) {
    if (queue.size == 0 || workflow.room(step) == 0) {
      continue;
    }
    const Resources needs{.cpus = workflow.job().steps[step].needs.cpus, .memory = wants.memory};
    if (const auto worker = slots_.fullest_that_holds(needs, wants.is_suspect, workflow.step(step).pools)) {
      const Assignment assignment = next_assignment(workflow, step, wants, *worker, std::nullopt);
      push(assignment, now, effects);
      moving_lanes_.emplace(*worker, assignment.attempt.lane);
      return assignment;
    }
  }
  return std::nullopt;
}

void Scheduler::prefetch(WorkerId worker, AttemptId lane_id, Time now, Effects& effects,
                         std::vector<Assignment>& placed) {
  const Lane* lane = slots_.lane(worker, lane_id);
  if (lane == nullptr || !slots_.workers().at(worker).is_open) {
    return;
  }
  const Assignment running = lane->running();
  Workflow& flow = workflow(running.task.job);
  const StepIndex step = running.task.step;
  const auto measured = flow.step(step).measured;
  // A worker cannot know of a failure elsewhere, so `--halt` is exact only without prefetch. And a lane that
  // an earlier coordinator opened may be beyond today's limits.
  if (!measured || flow.is_closed() || flow.job().halt_after || is_from_earlier_epoch(lane_id)) {
    return;
  }
  const std::int64_t depth = std::min(kPrefetchHorizon / std::max(*measured, Duration{1}), kMostPrefetched);
  // Topping up only a lane that is half empty makes fewer, larger messages.
  if (std::ssize(lane->assigned) > 1 + depth / 2) {
    return;
  }
  const Wants wants{.memory = running.attempt.reserved.memory};
  const auto is_next_in_line = [&] {
    if (flow.ready_steps().empty() || flow.ready_steps().begin()->second != step) {
      return false;
    }
    const auto& queues = flow.tasks(step).queues();
    const auto first = std::ranges::find_if(queues, [](const auto& entry) { return entry.second.size > 0; });
    return first->first == wants;
  };
  while (std::ssize(lane->assigned) <= depth && is_next_in_line()) {
    placed.push_back(next_assignment(flow, step, wants, worker, lane_id));
    push(placed.back(), now, effects);
  }
}

Assignment Scheduler::next_assignment(Workflow& workflow, StepIndex step, Wants wants, WorkerId worker,
                                      std::optional<AttemptId> lane) {
  const Position position = workflow.take(step, wants);
  const TaskTable& tasks = workflow.tasks(step);
  const AttemptId id{++last_attempt_};
  return {.worker = worker,
          .task = {.job = workflow.id(), .step = step, .position = position},
          .attempt = {.id = id,
                      .lane = lane.value_or(id),
                      .task = {.step = workflow.step(step).key, .serial = tasks.serial_at(position)},
                      .number = tasks.setbacks(position).attempts + 1,
                      .reserved = {workflow.job().steps[step].needs.cpus, wants.memory}},
          .is_suspect = wants.is_suspect};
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

void Scheduler::conclude(const Assignment& assignment, const Outcome& outcome, Time now, Effects& effects) {
  const auto [job, step, position] = assignment.task;
  Workflow& flow = workflow(job);
  const Bytes launchable = flow.step(step).most_memory;
  Judgement judgement =
      judge(flow.job().steps[step], assignment.attempt, outcome, flow.tasks(step).setbacks(position),
            launchable > 0 ? launchable : slots_.workers().at(assignment.worker).size.memory);

  if (judgement.verdict == Verdict::kFailed && flow.reruns_failed() &&
      is_from_earlier_epoch(assignment.attempt.id)) {
    judgement = {.verdict = Verdict::kRerun, .setbacks = {.attempts = assignment.attempt.number}};
  }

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
  flow.finish(step, position, outcome);
  if (judgement.verdict == Verdict::kFailed) {
    ++failures_[job];
  }
}

std::vector<Assignment> Scheduler::assignments_on(WorkerId worker) const {
  std::vector<Assignment> all;
  if (const auto slots = slots_.workers().find(worker); slots != slots_.workers().end()) {
    for (const auto& [id, lane] : slots->second.lanes) {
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
