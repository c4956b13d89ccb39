#include "scheduling/forecast.hpp"

#include <algorithm>
#include <numeric>

namespace limber::scheduling {
namespace {

/// Far beyond any job, and short enough that sums of it cannot overflow.
constexpr Duration kHorizon = std::chrono::years{20};

/// A task may run this much over, or half its expected length, before that length is doubted.
constexpr Duration kLeastOverrun = 100ms;

Duration times(Duration each, std::int64_t count) {
  return count > 0 && each > kHorizon / count ? kHorizon : each * count;
}

/// What a step's running tasks have left.
struct Running {
  Time first_end = kNever;
  Time last_end;
  Duration sum{};
};

std::vector<Running> running_by_step(const Workflow& workflow, const Slots& slots, Time now) {
  std::vector<Running> steps(workflow.job().steps.size(), {.last_end = now});
  for (const auto& [worker, state] : slots.workers()) {
    for (const auto& [id, lane] : state.lanes) {
      if (lane.running().task.job == workflow.id()) {
        const Time end = expected_end(workflow, lane, now).value_or(now);
        Running& running = steps[lane.running().task.step];
        running.first_end = std::min(running.first_end, end);
        running.last_end = std::max(running.last_end, end);
        running.sum = std::min(running.sum + (end - now), kHorizon);
      }
    }
  }
  return steps;
}

/// When the next of a step's waiting tasks can be ready, given the spans of the steps before it.
Time opening_of(const Workflow& workflow, StepIndex index, const std::vector<Forecast::Span>& spans,
                Time now) {
  const Step& step = workflow.job().steps[index];
  Time opens = now;
  for (const StepIndex parent : step.after) {
    opens = std::max(opens, spans[parent].last_end);
  }
  if (const auto* same = std::get_if<SameItemsAs>(&step.each)) {
    opens = std::max(opens, spans[same->step].first_end);
  }
  if (workflow.progress()) {
    for (const auto& [parent, is_for_all_tasks] : workflow.outline().waits[index]) {
      opens = std::max(opens, is_for_all_tasks ? spans[parent].last_end : spans[parent].first_end);
    }
  }
  return opens;
}

/// Without those that have not arrived, of which nothing may be known.
std::int64_t unstarted_in(const Workflow& workflow, StepIndex index) {
  const StepRun& run = workflow.step(index);
  return run.tasks ? run.tasks->unsettled() - run.tasks->count(TaskState::kAbsent) - run.lanes
                   : workflow.expected_tasks(index).value_or(1);
}

/// What has yet to start of a graph's longest chain.
Duration chain_left(const Workflow& workflow) {
  Duration left{};
  for (const StepIndex index : workflow.outline().order) {
    const std::vector<Position>& links = workflow.outline().chain[index];
    if (const auto& tasks = workflow.step(index).tasks) {
      const auto has_started = [&](Position link) { return tasks->state(link) >= TaskState::kAssigned; };
      const std::int64_t count = std::min(links.end() - std::ranges::partition_point(links, has_started),
                                          unstarted_in(workflow, index));
      left = std::min(left + times(workflow.expected_duration(index).value_or(Duration{}), count), kHorizon);
    }
  }
  return left;
}

}  // namespace

std::optional<Time> expected_end(const Workflow& workflow, const Lane& lane, Time now) {
  const TaskRef task = lane.running().task;
  const auto length = workflow.step(task.step).times.expected(task.position);
  if (!length) {
    return std::nullopt;
  }
  const Duration duration = *length * 1000 / lane.speed_thousandths;
  if (now > lane.started + duration + std::max(duration / 2, kLeastOverrun)) {
    return std::nullopt;
  }
  return std::max(now, lane.started + duration);
}

Forecast forecast(const Workflow& workflow, const Slots& slots, Capacity capacity, Time now) {
  const Job& job = workflow.job();
  const std::vector<Running> running = running_by_step(workflow, slots, now);
  Forecast result{.steps = std::vector(job.steps.size(), Forecast::Span{now, now, now})};
  Time end = now + chain_left(workflow);
  Duration machine_time{};
  bool is_informed = false;

  std::vector<StepIndex> order = workflow.outline().order;
  if (!job.graph) {
    order.resize(job.steps.size());
    std::iota(order.begin(), order.end(), StepIndex{0});
  }
  for (const StepIndex index : order) {
    const Step& step = job.steps[index];
    const StepRun& run = workflow.step(index);
    const std::int64_t unstarted = unstarted_in(workflow, index);
    if (run.has_ended() || (job.graph && unstarted + run.lanes == 0)) {
      continue;
    }
    const Duration each = workflow.expected_duration(index).value_or(Duration{});
    is_informed = is_informed || (run.tasks && workflow.expected_duration(index));

    Forecast::Span& span = result.steps[index];
    span.opens = opening_of(workflow, index, result.steps, now);
    if (const auto* same = std::get_if<SameItemsAs>(&step.each)) {
      span.last_end = result.steps[same->step].last_end + each;
    }
    const int cpus = run.tasks && (!job.graph || span.opens == now) ? capacity.now : capacity.later;
    const std::int64_t width = std::max(1, std::min({cpus / step.needs.cpus, step.max_parallel.value_or(cpus),
                                                     job.max_parallel.value_or(cpus)}));
    const Duration work = times(each, unstarted) + running[index].sum;

    span.first_end = run.lanes > 0 ? running[index].first_end : span.opens + each;
    span.last_end =
        std::max({span.last_end, span.first_end, running[index].last_end, span.opens + work / width});
    span.first_end = std::min(span.first_end, now + kHorizon);
    span.last_end = std::min(span.last_end, now + kHorizon);
    end = std::max(end, span.last_end);
    machine_time =
        std::min(machine_time + times(work / std::max(cpus, step.needs.cpus), step.needs.cpus), kHorizon);
  }
  if (is_informed) {
    result.time_left = std::max(end - now, machine_time);
  }
  return result;
}

}  // namespace limber::scheduling
