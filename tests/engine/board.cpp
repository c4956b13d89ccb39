#include "board.hpp"

#include <gtest/gtest.h>

#include <utility>

namespace limber::testing {

Step step_of(std::string name, std::uint32_t tasks, int cpus, std::optional<Duration> estimate) {
  return {.name = std::move(name),
          .each = std::make_shared<const Items>(Items{.sources = {Range{.count = tasks}}}),
          .needs = {.cpus = cpus},
          .estimate = estimate};
}

Job graph_job(const std::vector<std::size_t>& tasks_in_step, std::vector<TaskGraph::Edge> edges,
              std::vector<Duration> arrivals) {
  Job job{.graph = std::make_shared<const TaskGraph>(tasks_in_step, std::move(edges), std::move(arrivals))};
  TaskIndex next = 0;
  for (const std::size_t tasks : tasks_in_step) {
    Table names;
    while (names.rows() < tasks) {
      names.add_cell("t" + std::to_string(next++));
    }
    job.steps.push_back(
        {.name = "step", .each = std::make_shared<const Items>(Items{.sources = {std::move(names)}})});
  }
  return job;
}

Site Board::one_pool(std::optional<Duration> walltime) {
  return {.pools = {{.name = "pool", .types = {{.size = {8, 8 * kGiB}}}, .walltime = walltime}}};
}

Board::Board(Job job, Site on, Experience experience, std::function<void(StepIndex, Listing&)> restore)
    : site(std::move(on)), scheduler(site.pools.size() + 1, 1), restore_(std::move(restore)) {
  event::JobSubmitted submitted{.id = kBoardJob,
                                .job = std::make_shared<const Job>(std::move(job)),
                                .experience = std::make_shared<const Experience>(std::move(experience))};
  for (std::uint32_t key = 1; key <= submitted.job->steps.size(); ++key) {
    submitted.keys.push_back(StepKey{key});
  }
  scheduler.add_job(submitted, site);
  list_reached();
}

WorkerId Board::add_worker(int cpus, std::optional<Duration> life, PoolIndex pool, int speed_thousandths) {
  const WorkerId worker{++last_worker_};
  scheduler.attach(worker, pool, {.size = {cpus, 8 * kGiB}, .speed_thousandths = speed_thousandths}, {}, now,
                   effects);
  scheduler.set_open(worker, true);
  if (life) {
    scheduler.set_end(worker, now + *life);
  }
  return worker;
}

Board::Names Board::place() {
  Names names;
  for (const scheduling::Assignment& assignment : scheduler.place(now, effects)) {
    names.push_back(name_of(assignment));
  }
  return names;
}

Board::Names Board::place_where() {
  Names names;
  for (const scheduling::Assignment& assignment : scheduler.place(now, effects)) {
    names.push_back(name_of(assignment) + " on " + worker_name(assignment.worker));
  }
  return names;
}

void Board::end(const std::string& task, Outcome outcome) {
  for (const scheduling::Assignment& assignment : scheduler.assignments_of(kBoardJob)) {
    if (name_of(assignment) == task) {
      end(assignment, std::move(outcome));
      return;
    }
  }
  ADD_FAILURE() << task << " is not running";
}

void Board::end(const scheduling::Assignment& assignment, Outcome outcome) {
  outcome.usage.wall = now - scheduler.slots().lane(assignment.worker, assignment.attempt.lane)->started;
  scheduler.finished(assignment.worker, {assignment.attempt, std::move(outcome)}, now, effects);
  list_reached();
}

void Board::expire(WorkerId worker) {
  now = scheduler.slots().at(worker).ends_at;
  for (const scheduling::Assignment& assignment : scheduler.assignments_on(worker)) {
    end(assignment, {.ending = Ending::kStopped});
  }
  scheduler.remove_worker(worker, {}, scheduling::Blame::kNotTheTasks, now, effects);
}

TaskCounts Board::counts() const {
  JobStatus status;
  for (StepIndex step = 0; step < workflow().job().steps.size(); ++step) {
    status.steps.push_back(workflow().status(step));
  }
  return status.tasks();
}

void Board::list_reached() {
  scheduling::Workflow& flow = scheduler.workflow(kBoardJob);
  for (auto reached = flow.take_reached(); !reached.empty(); reached = flow.take_reached()) {
    for (const effect::ListItems& list : reached) {
      Listing listing{.items = list.items};
      if (restore_) {
        restore_(list.step, listing);
      }
      flow.open(list.step, std::move(listing));
    }
  }
}

std::string Board::name_of(const scheduling::Assignment& assignment) const {
  return workflow().job().task_name(assignment.task.step, assignment.task.position);
}

}  // namespace limber::testing
