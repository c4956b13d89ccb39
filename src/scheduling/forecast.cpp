#include "scheduling/forecast.hpp"

#include <algorithm>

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

}  // namespace

std::optional<Time> expected_end(const Workflow& workflow, const Lane& lane, Time now) {
  const auto duration = workflow.expected_duration(lane.running().task.step);
  if (!duration || now > lane.started + *duration + std::max(*duration / 2, kLeastOverrun)) {
    return std::nullopt;
  }
  return std::max(now, lane.started + *duration);
}

Forecast forecast(const Workflow& workflow, const Slots& slots, Capacity capacity, Time now) {
  const Job& job = workflow.job();
  const std::vector<Running> running = running_by_step(workflow, slots, now);
  Forecast result{.steps = std::vector(job.steps.size(), Forecast::Span{now, now, now})};
  Time end = now;
  Duration machine_time{};
  bool is_informed = false;

  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    const Step& step = job.steps[index];
    const StepRun& run = workflow.step(index);
    if (run.has_ended()) {
      continue;
    }
    const Duration each = workflow.expected_duration(index).value_or(Duration{});
    is_informed = is_informed || (run.tasks && workflow.expected_duration(index));

    Forecast::Span& span = result.steps[index];
    for (const StepIndex parent : step.after) {
      span.opens = std::max(span.opens, result.steps[parent].last_end);
    }
    if (const auto* same = std::get_if<SameItemsAs>(&step.each)) {
      span.opens = std::max(span.opens, result.steps[same->step].first_end);
      span.last_end = result.steps[same->step].last_end + each;
    }
    const int cpus = run.tasks ? capacity.now : capacity.later;
    const std::int64_t unstarted =
        run.tasks ? run.tasks->unsettled() - run.lanes : workflow.expected_tasks(index).value_or(1);
    const std::int64_t width = std::max(1, std::min({cpus / step.needs.cpus, step.max_parallel.value_or(cpus),
                                                     job.max_parallel.value_or(cpus)}));
    const Duration work = times(each, unstarted) + running[index].sum;

    span.first_end = run.lanes > 0 ? running[index].first_end : span.opens + each;
    span.last_end =
        std::max({span.last_end, span.first_end, running[index].last_end, span.opens + work / width});
    span.last_end = std::min(span.last_end, now + kHorizon);
    end = std::max(end, span.last_end);
    machine_time += times(work / std::max(cpus, step.needs.cpus), step.needs.cpus);
  }
  if (is_informed) {
    result.time_left = std::max(end - now, std::min(machine_time, kHorizon));
  }
  return result;
}

}  // namespace limber::scheduling
