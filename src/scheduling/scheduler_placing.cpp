// The part of Scheduler that hands tasks out.

#include <algorithm>
#include <utility>

#include "scheduling/scheduler.hpp"

namespace limber::scheduling {
namespace {

/// A lane holds about this much work beyond its running task, so a task that lasts longer is never
/// prefetched.
constexpr Duration kPrefetchHorizon = 25ms;
constexpr std::int64_t kMostPrefetched = 64;

/// Nothing is prefetched behind, or as, a task that is itself expected to last this long.
constexpr Duration kTooLongToQueue = 100ms;

std::int64_t prefetch_depth(const Workflow& workflow, StepIndex step) {
  // A worker cannot know of a failure elsewhere, so `--halt` is exact only without prefetch. In a graph, the
  // end of any task may make a more urgent one ready. And an estimate alone may be far too short.
  const estimate::StepTimes& times = workflow.step(step).times;
  if (workflow.is_closed() || workflow.job().halt_after || workflow.job().graph || times.tasks_done() == 0) {
    return 0;
  }
  return std::min(kPrefetchHorizon / std::max(times.typical().value(), Duration{1}), kMostPrefetched);
}

bool is_brief(const StepRun& run, Position position) {
  return run.times.expected(position) < kTooLongToQueue;
}

/// The job's next task, if it is of this step and wants this.
std::optional<Position> next_in_line(const Workflow& workflow, StepIndex step, Wants wants) {
  const TaskTable& tasks = workflow.tasks(step);
  const auto& queues = tasks.queues();
  const auto hardest = std::ranges::find_if(queues, [](const auto& entry) { return entry.second.size > 0; });
  if (hardest == queues.end() || hardest->first != wants) {
    return std::nullopt;
  }
  const Position position = hardest->second.first();
  const std::set<Turn>& leaders = workflow.ready_order().leaders();
  const bool is_behind = !leaders.empty() && *leaders.begin() < workflow.turn_of(step, position);
  return is_behind ? std::nullopt : std::optional(position);
}

}  // namespace

std::vector<WorkerId> Scheduler::set_resting(const std::vector<WorkerId>& workers) {
  const std::vector<WorkerId> before = std::exchange(resting_, workers);
  std::ranges::sort(resting_);
  for (const WorkerId worker : before) {
    if (!std::ranges::binary_search(resting_, worker)) {
      slots_.set_resting(worker, false);
    }
  }
  std::vector<WorkerId> to_recall;
  for (const WorkerId worker : resting_) {
    if (const WorkerSlots* slots = slots_.find(worker); slots != nullptr && !slots->is_resting) {
      slots_.set_resting(worker, true);
      if (std::ranges::any_of(slots->lanes,
                              [](const auto& lane) { return lane.second.assigned.size() > 1; })) {
        to_recall.push_back(worker);
      }
    }
  }
  return to_recall;
}

void Scheduler::prioritise(const Priorities& priorities) {
  if (const auto found = workflows_.find(priorities.job); found != workflows_.end()) {
    found->second.prioritise(priorities.steps);
  }
}

std::vector<Assignment> Scheduler::place(Time now, Effects& effects) {
  if (!unwanted_.empty() || (!slots_.has_room() && moving_lanes_.empty())) {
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
    if (const auto match = next_match(**hungriest, slots_, now)) {
      placed.push_back(assign(**hungriest, *match, std::nullopt, now, effects));
      if (prefetch_depth(**hungriest, match->turn.step) > 0) {
        moving_lanes_.emplace(match->worker, placed.back().attempt.lane);
      }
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

void Scheduler::prefetch(WorkerId worker, AttemptId lane_id, Time now, Effects& effects,
                         std::vector<Assignment>& placed) {
  const Lane* lane = slots_.lane(worker, lane_id);
  // A lane that an earlier coordinator opened may be beyond today's limits.
  if (lane == nullptr || is_from_earlier_epoch(lane_id)) {
    return;
  }
  const WorkerSlots& slots = slots_.at(worker);
  const Assignment running = lane->running();
  Workflow& flow = workflow(running.task.job);
  const StepIndex step = running.task.step;
  const std::int64_t depth = prefetch_depth(flow, step);
  // Topping up only a lane that is half empty makes fewer, larger messages.
  if (!slots.is_open || slots.is_resting || slots.ends_at < now + kTooLongToQueue ||
      std::ssize(lane->assigned) > 1 + depth / 2 || !is_brief(flow.step(step), running.task.position)) {
    return;
  }
  const Wants wants{.memory = running.attempt.reserved.memory};
  while (std::ssize(lane->assigned) <= depth) {
    const auto position = next_in_line(flow, step, wants);
    if (!position || !is_brief(flow.step(step), *position)) {
      return;
    }
    placed.push_back(
        assign(flow, {flow.turn_of(step, *position), *position, wants, worker}, lane_id, now, effects));
  }
}

Assignment Scheduler::assign(Workflow& workflow, const Match& match, std::optional<AttemptId> lane, Time now,
                             Effects& effects) {
  const StepIndex step = match.turn.step;
  workflow.take(step, match.position);
  const TaskTable& tasks = workflow.tasks(step);
  const AttemptId id{++last_attempt_};
  const Assignment assignment{
      .worker = match.worker,
      .task = {.job = workflow.id(), .step = step, .position = match.position},
      .attempt = {.id = id,
                  .lane = lane.value_or(id),
                  .task = {.step = workflow.step(step).key, .serial = tasks.serial_at(match.position)},
                  .number = tasks.setbacks(match.position).attempts + 1,
                  .reserved = {workflow.job().steps[step].needs.cpus, match.wants.memory}},
      .is_suspect = match.wants.is_suspect};
  push(assignment, now, effects);
  return assignment;
}

}  // namespace limber::scheduling
