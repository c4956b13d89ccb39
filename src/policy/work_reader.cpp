#include "policy/work_reader.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/log_normal.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::policy {
namespace {

using scheduling::StepRun;
using scheduling::Workflow;

/// The least that is assumed of a step whose items cannot be counted yet.
constexpr std::int64_t kGuessedTasks = 16;

void read_lanes(JobReading& reading, const scheduling::Scheduler& scheduler, Time now) {
  for (const auto& [id, slots] : scheduler.slots().workers()) {
    for (const auto& [lane_id, lane] : slots.lanes) {
      if (const TaskRef task = lane.running().task; task.job == reading.workflow.id()) {
        const double age = estimate::seconds(now - lane.started) * slots.speed_thousandths / 1000;
        reading.lanes[task.step].push_back({task.position, id, age});
      }
    }
  }
  for (std::vector<JobReading::Lane>& lanes : reading.lanes) {
    std::ranges::sort(lanes, {}, &JobReading::Lane::position);
  }
}

/// How much slower than in the earlier run the job has been. One step alone moves it only part of the way.
double drift_of(const Workflow& workflow) {
  constexpr double kPriorSteps = 2;
  double sum = 0;
  double steps = 0;
  for (StepIndex step = 0; step < workflow.job().steps.size(); ++step) {
    if (const estimate::Evidence seen = workflow.step(step).times.against_earlier_run(); seen.tasks > 0) {
      // A few seconds of work say little.
      const double trust = seen.tasks / (seen.tasks + 2) * seen.weight / (seen.weight + 10);
      sum += trust * std::log(seen.length / seen.weight);
      steps += trust;
    }
  }
  return std::exp(sum / (steps + kPriorSteps));
}

/// Where tasks have outgrown their memory, what most of the ready ones now reserve.
Resources usual_needs(const Step& step, const StepRun& run) {
  Resources needs = step.needs;
  std::int64_t most = 0;
  if (run.tasks) {
    for (const auto& [wants, queue] : run.tasks->queues()) {
      needs.memory = queue.size > most ? wants.memory : needs.memory;
      most = std::max(most, queue.size);
    }
  }
  return needs;
}

void read_steps(JobReading& reading) {
  const Workflow& workflow = reading.workflow;
  const double drift = drift_of(workflow);
  for (StepIndex index = 0; index < reading.places.size(); ++index) {
    const StepRun& run = workflow.step(index);
    if (const auto typical = run.times.typical()) {
      reading.work.seen_levels.push_back(
          std::log(std::max(estimate::seconds(*typical), estimate::kShortestSeconds)));
    }
    if (run.tasks && (run.times.tasks_done() > 0 || !reading.lanes[index].empty())) {
      reading.work.widest_run = std::max(reading.work.widest_run, run.tasks->size());
    }
    if (run.has_ended()) {
      continue;
    }
    std::vector<estimate::Age> ages;
    double oldest = 0;
    for (const JobReading::Lane& lane : reading.lanes[index]) {
      ages.push_back({lane.age, run.times.weight(lane.position, true)});
      oldest = std::max(oldest, lane.age);
    }
    const Step& step = workflow.job().steps[index];
    reading.places[index] = static_cast<std::uint32_t>(reading.work.steps.size());
    reading.work.steps.push_back({.job = workflow.id(),
                                  .index = index,
                                  .name = step.name,
                                  .needs = usual_needs(step, run),
                                  .pools = run.pools,
                                  .max_parallel = step.max_parallel,
                                  .belief = run.times.belief(std::move(ages), drift),
                                  .is_counted = workflow.expected_tasks(index).has_value(),
                                  .size = run.tasks ? run.tasks->size() : 0,
                                  .oldest_age = oldest});
  }
}

/// The batches of a job whose steps say what waits for what.
class StepBatches {
 public:
  explicit StepBatches(JobReading& reading) : reading_(reading), spans_(reading.places.size()) {}

  void add_all() {
    for (StepIndex index = 0; index < spans_.size(); ++index) {
      Span& span = spans_[index];
      for (const StepIndex parent : reading_.workflow.job().steps[index].parents()) {
        const bool has_ended = reading_.places[parent] == JobReading::kNone;
        span.head =
            std::max(span.head, has_ended ? spans_[parent].head + reading_.typical_seconds(parent) : 0);
      }
      span.first = static_cast<std::uint32_t>(reading_.work.batches.size());
      if (reading_.places[index] != JobReading::kNone) {
        span.is_singles = can_tell_apart(index);
        span.is_singles ? add_singles(index) : add_whole(index);
      }
      span.end = static_cast<std::uint32_t>(reading_.work.batches.size());
    }
  }

 private:
  struct Span {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    bool is_singles = false;
    double head = 0;
  };

  const Span* each_parent(StepIndex index) const {
    const auto* same = std::get_if<SameItemsAs>(&reading_.workflow.job().steps[index].each);
    return same != nullptr && reading_.places[same->step] != JobReading::kNone ? &spans_[same->step]
                                                                               : nullptr;
  }

  bool can_tell_apart(StepIndex index) const {
    const StepRun& run = reading_.workflow.step(index);
    const Span* parent = each_parent(index);
    return run.tasks && run.tasks->size() <= StepExperience::kMostTimings &&
           std::ssize(reading_.work.batches) + run.tasks->unsettled() <= Work::kMostSingles &&
           (parent != nullptr ? parent->is_singles : run.times.has_weights() || run.times.input_size(0) > 0);
  }

  void add_singles(StepIndex index) {
    const scheduling::TaskTable& tasks = reading_.workflow.tasks(index);
    const Span* parent = each_parent(index);
    std::uint32_t own = parent != nullptr ? parent->first : 0;
    for (Position position = tasks.first_unsettled(); position < tasks.size(); ++position) {
      if (scheduling::is_settled(tasks.state(position))) {
        continue;
      }
      std::vector<std::uint32_t> after;
      for (; parent != nullptr && own < parent->end && reading_.work.batches[own].position <= position;
           ++own) {
        if (reading_.work.batches[own].position == position) {
          after.push_back(own);
        }
      }
      reading_.add_single(index, position, spans_[index].head, std::move(after));
    }
  }

  void add_whole(StepIndex index) {
    const Workflow& workflow = reading_.workflow;
    const StepRun& run = workflow.step(index);
    const std::int64_t expected = workflow.expected_tasks(index).value_or(std::max(widest_, kGuessedTasks));
    widest_ = std::max(widest_, expected);
    Work::Batch batch{.step = reading_.places[index],
                      .waiting = run.tasks ? run.tasks->unsettled() : expected,
                      .head = spans_[index].head};
    for (const StepIndex parent : workflow.job().steps[index].after) {
      append(spans_[parent], batch.after);
    }
    if (const Span* parent = each_parent(index)) {
      append(*parent, batch.after_each);
    }
    reading_.work.batches.push_back(std::move(batch));
    for (const JobReading::Lane& lane : reading_.lanes[index]) {
      reading_.add_running(spans_[index].first, index, lane);
    }
    // Taken together, its tasks differ by their weights as well as by chance.
    if (auto& belief = reading_.work.steps[reading_.places[index]].belief) {
      belief->spread = std::hypot(belief->spread, run.times.weight_spread());
    }
  }

  static void append(const Span& span, std::vector<std::uint32_t>& batches) {
    for (std::uint32_t batch = span.first; batch < span.end; ++batch) {
      batches.push_back(batch);
    }
  }

  JobReading& reading_;
  std::vector<Span> spans_;
  std::int64_t widest_ = 0;
};

std::int64_t present_tasks(const Workflow& workflow) {
  std::int64_t count = 0;
  for (StepIndex index = 0; index < workflow.job().steps.size(); ++index) {
    const auto& tasks = workflow.step(index).tasks;
    count += tasks ? tasks->unsettled() - tasks->count(scheduling::TaskState::kAbsent) : 0;
  }
  return count;
}

}  // namespace

Work WorkReader::read(const Outlook& outlook) {
  // Reading task by task also passes over the finished ones.
  constexpr std::size_t kLargestGraphOfSingles = 10 * Work::kMostSingles;
  Work work{.max_parallel = 0, .expects_more = outlook.expects_more};
  for (const auto& [id, room] : outlook.job_room) {
    const Workflow& workflow = outlook.scheduler->workflows().at(id);
    const Job& job = workflow.job();
    JobReading reading{workflow, work, std::vector<std::vector<JobReading::Lane>>(job.steps.size()),
                       std::vector(job.steps.size(), JobReading::kNone)};
    read_lanes(reading, *outlook.scheduler, outlook.now);
    read_steps(reading);
    if (!job.graph) {
      StepBatches(reading).add_all();
    } else if (job.graph->size() <= kLargestGraphOfSingles && present_tasks(workflow) <= Work::kMostSingles) {
      add_graph_tasks(reading);
    } else {
      groups_.try_emplace(id, *job.graph).first->second.add_to(reading);
    }
    work.max_parallel = work.max_parallel && job.max_parallel
                            ? std::optional(*work.max_parallel + *job.max_parallel)
                            : std::nullopt;
  }
  return work;
}

}  // namespace limber::policy
