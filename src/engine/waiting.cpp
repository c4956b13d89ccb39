#include "engine/waiting.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/waiting_for_workers.hpp"
#include "model/quantities.hpp"

namespace limber::engine {
namespace {

using scheduling::StepRun;
using scheduling::TaskState;
using scheduling::Workflow;

/// The tasks that it waits for one by one.
std::vector<TaskRef> parent_tasks(const Workflow& workflow, TaskRef task) {
  std::vector<TaskRef> parents;
  if (const auto& graph = workflow.job().graph) {
    for (const TaskIndex parent : graph->parents(graph->index_of(task.step, task.position))) {
      parents.push_back({task.job, graph->step_of(parent), graph->position_of(parent)});
    }
  } else if (const auto* same = std::get_if<SameItemsAs>(&workflow.job().steps[task.step].each)) {
    parents.push_back({task.job, same->step, task.position});
  }
  return parents;
}

TaskState state_of_task(const Workflow& workflow, TaskRef task) {
  const StepRun& run = workflow.step(task.step);
  if (run.tasks) {
    return run.tasks->state(task.position);
  }
  return run.has_ended() ? TaskState::kSkipped : TaskState::kBlocked;
}

std::string_view task_condition(TaskState state) {
  switch (state) {
    case TaskState::kAssigned:
      return "is running";
    case TaskState::kFailed:
      return "failed";
    case TaskState::kSkipped:
      return "was skipped";
    default:
      return "has not started";
  }
}

std::string about_parent_tasks(const Workflow& workflow, TaskRef task, bool is_skipped) {
  std::vector<TaskRef> parents = parent_tasks(workflow, task);
  std::erase_if(parents, [&](TaskRef parent) {
    return is_skipped ? state_of_task(workflow, parent) <= TaskState::kDone
                      : state_of_task(workflow, parent) == TaskState::kDone;
  });
  if (parents.empty()) {
    return is_skipped ? "it was skipped" : "it waits for the items of the job's other steps to be read";
  }
  const std::string name = printable(workflow.job().task_name(parents[0].step, parents[0].position));
  const std::string_view condition = task_condition(state_of_task(workflow, parents[0]));
  if (is_skipped) {
    return fmt::format("it was skipped, since it comes after {}, which {}", name, condition);
  }
  return fmt::format(
      "it waits for {}, which {}{}", name, condition,
      parents.size() > 1 ? ", and for " + count_text(std::ssize(parents) - 1, "other task") : "");
}

std::string about_unlisted_step(const Workflow& workflow, StepIndex index) {
  const StepRun& run = workflow.step(index);
  if (run.phase == StepRun::Phase::kListing) {
    return "its step's items are being read";
  }
  if (run.phase == StepRun::Phase::kFailed) {
    return "its step failed, since its items could not be read: " + run.problem;
  }
  const bool is_skipped = run.phase == StepRun::Phase::kSkipped;
  const Step& step = workflow.job().steps[index];
  for (const StepIndex parent : step.parents()) {
    const StepRun& before = workflow.step(parent);
    const std::string& name = workflow.job().steps[parent].name;
    if (is_skipped && before.phase > StepRun::Phase::kPassed) {
      return fmt::format(R"(it was skipped, since it comes after step "{}", which {})", name,
                         before.phase == StepRun::Phase::kFailed ? "failed" : "was skipped");
    }
    const bool needs_its_end = std::ranges::find(step.after, parent) != step.after.end();
    if (is_skipped || before.has_ended() || (before.tasks && !needs_its_end)) {
      continue;
    }
    return before.tasks ? fmt::format(R"(it waits for step "{}", which has {} left)", name,
                                      count_text(before.tasks->unsettled(), "task"))
                        : fmt::format(R"(it waits for step "{}", which has not started)", name);
  }
  return is_skipped ? "it was skipped" : "it waits for the steps before it";
}

std::string about_assignment(const scheduling::Scheduler& scheduler, TaskRef task, Time now) {
  const std::vector<scheduling::Assignment> held = scheduler.assignments_of(task.job);
  const scheduling::Assignment& own = *std::ranges::find(held, task, &scheduling::Assignment::task);
  const scheduling::Lane& lane = *scheduler.slots().lane(own.worker, own.attempt.lane);
  const auto ahead =
      std::ranges::find(lane.assigned, task, &scheduling::Assignment::task) - lane.assigned.begin();
  if (ahead > 0) {
    return fmt::format("it is queued on {}, behind {}", worker_name(own.worker),
                       count_text(ahead, "short task"));
  }
  return fmt::format("it has been running on {} for {}", worker_name(own.worker),
                     duration_text(now - lane.started));
}

std::string about_closed_job(const scheduling::Scheduler& scheduler, const Workflow& workflow) {
  const auto halt_after = workflow.job().halt_after;
  if (halt_after && scheduler.failures(workflow.id()) >= *halt_after) {
    return fmt::format("it will not start: {} failed, and --halt is {}",
                       count_text(scheduler.failures(workflow.id()), "task"), *halt_after);
  }
  return "it will not start: the job was stopped";
}

std::optional<std::string> about_limits(const Workflow& workflow, StepIndex index) {
  const Step& step = workflow.job().steps[index];
  if (workflow.room() == 0) {
    return fmt::format("it waits its turn: -j lets {} run at once",
                       count_text(workflow.job().max_parallel.value(), "task"));
  }
  if (workflow.room(index) == 0) {
    return fmt::format(R"(it waits its turn: `max_parallel` lets {} of step "{}" run at once)",
                       count_text(step.max_parallel.value(), "task"), printable(step.name));
  }
  return std::nullopt;
}

Result<const Workflow*> workflow_with(const scheduling::Scheduler& scheduler, TaskRef task) {
  const auto found = scheduler.workflows().find(task.job);
  if (found == scheduler.workflows().end() || task.step >= found->second.job().steps.size()) {
    return fail(fmt::format("job {} has no such task", number(task.job)));
  }
  if (const auto count = found->second.known_tasks(task.step); count && task.position >= *count) {
    return fail(fmt::format(R"(step "{}" has only {})", printable(found->second.job().steps[task.step].name),
                            count_text(*count, "task")));
  }
  return &found->second;
}

}  // namespace

Result<std::string> why_waiting(const Site& site, const scheduling::Scheduler& scheduler,
                                const fleet::Fleet& fleet, TaskRef task, Time now) {
  const auto found = workflow_with(scheduler, task);
  LIMBER_TRY(found);
  const Workflow& workflow = **found;
  const TaskState state = state_of_task(workflow, task);
  if (workflow.is_closed() && state < TaskState::kAssigned) {
    return about_closed_job(scheduler, workflow);
  }
  if (!workflow.step(task.step).tasks) {
    return about_unlisted_step(workflow, task.step);
  }
  switch (state) {
    case TaskState::kAbsent: {
      const Time arrival =
          workflow.progress()->arrival(workflow.job().graph->index_of(task.step, task.position));
      return "it arrives in " + duration_text(std::max(arrival - now, Duration{}));
    }
    case TaskState::kBlocked:
    case TaskState::kSkipped:
      return about_parent_tasks(workflow, task, state == TaskState::kSkipped);
    case TaskState::kAssigned:
      return about_assignment(scheduler, task, now);
    case TaskState::kDone:
      return "it is done";
    case TaskState::kFailed:
      return "it failed";
    case TaskState::kReady:
      break;
  }
  if (auto limit = about_limits(workflow, task.step)) {
    return *std::move(limit);
  }
  return why_no_worker(site, scheduler, fleet, task, now);
}

}  // namespace limber::engine
