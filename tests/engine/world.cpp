#include "world.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "formats/job_file.hpp"
#include "formats/site_file.hpp"
#include "model/placeholders.hpp"
#include "model/quantities.hpp"
#include "scheduling/fit.hpp"
#include "sim/lengths.hpp"

namespace limber::testing {
namespace {

template <typename T>
T valid(Result<T> result) {
  if (!result) {
    throw std::invalid_argument(to_text(result.error()));
  }
  return *std::move(result);
}

sim::Work read_script(const pilot::Spawn& spawn) {
  const ItemShape shape{.fields = spawn.task.item.size()};
  std::istringstream words(
      fill(spawn.step->recipe.run.front(), {shape, spawn.task.item, spawn.task.position}));
  sim::Work work;
  for (std::string verb, value; words >> verb >> value;) {
    if (verb == "sleep") {
      work.length = parse_duration(value).value();
    } else if (verb == "use") {
      work.memory = parse_size(value).value();
    } else if (verb == "flaky") {
      work.exit_status = spawn.task.attempt.number < std::stoi(value) ? 1 : 0;
    } else {
      EXPECT_EQ(verb, "exit");
      work.exit_status = std::stoi(value);
    }
  }
  return work;
}

}  // namespace

Money money(double amount) {
  return {std::llround(amount * 1e6)};
}

Workload graph_of(const std::vector<TaskSketch>& tasks) {
  std::vector<std::vector<const TaskSketch*>> steps;
  for (const TaskSketch& task : tasks) {
    const auto step = std::ranges::find_if(steps, [&](const auto& one) { return one[0]->step == task.step; });
    (step == steps.end() ? steps.emplace_back() : *step).push_back(&task);
  }
  const bool has_sizes = std::ranges::any_of(tasks, &TaskSketch::input_size);
  Workload workload;
  std::map<std::string, TaskIndex> indices;
  std::vector<std::size_t> sizes;
  std::vector<Duration> arrivals;
  for (const auto& step : steps) {
    Table names;
    RecordedStep& recorded = workload.steps.emplace_back();
    for (const TaskSketch* task : step) {
      names.add_cell(task->name);
      indices.emplace(task->name, indices.size());
      arrivals.push_back(task->arrival);
      recorded.lengths.push_back(task->length);
      if (has_sizes) {
        recorded.input_sizes.push_back(task->input_size);
      }
    }
    sizes.push_back(step.size());
    workload.job.steps.push_back({.name = step[0]->step,
                                  .each = std::make_shared<const Items>(Items{.sources = {names}}),
                                  .needs = {.cpus = step[0]->cpus}});
  }
  std::vector<TaskGraph::Edge> edges;
  for (const TaskSketch& task : tasks) {
    for (const std::string& parent : task.parents) {
      edges.push_back({indices.at(parent), indices.at(task.name)});
    }
  }
  if (std::ranges::max(arrivals) == Duration{}) {
    arrivals.clear();
  }
  workload.job.graph = std::make_shared<const TaskGraph>(sizes, edges, arrivals);
  return workload;
}

World::World(std::uint64_t seed)
    : seed_(seed), simulation_({.seed = seed}), checks_(simulation_, [](const sim::Violation& violation) {
        ADD_FAILURE() << violation.promise << ": " << violation.what;
      }) {
  simulation_.add_witness(*this);
}

World& World::pool(const PoolSketch& sketch) {
  std::vector<MachineType> types;
  for (const TypeSketch& type : sketch.types) {
    types.push_back({.name = type.name,
                     .size = {type.cpus, type.memory},
                     .hourly_price = money(type.price),
                     .speed_thousandths = static_cast<int>(std::lround(type.speed * 1000))});
  }
  if (types.empty()) {
    types.push_back({.size = {sketch.cpus, sketch.memory}, .hourly_price = money(sketch.price)});
  }
  site().pools.push_back({.name = sketch.name,
                          .types = types,
                          .billing = sketch.billing,
                          .boot = sketch.boot,
                          .walltime = sketch.walltime,
                          .min = sketch.min,
                          .max = sketch.max,
                          .initial = sketch.initial,
                          .launch_rate = sketch.launch_rate,
                          .lease = sketch.lease,
                          .traits = sketch.traits,
                          .behaviour = sketch.behaviour});
  return *this;
}

World& World::site(const std::string& yaml) {
  site() = valid(formats::parse_site(yaml, "site.yaml", {.cpus = 1, .memory = 8 * kGiB}));
  for (Pool& pool : site().pools) {
    pool.traits = PoolSketch{}.traits;
  }
  return *this;
}

World& World::policy(std::string text) {
  simulation_.set_policy(std::move(text));
  return *this;
}

World& World::experience(Experience earlier) {
  experience_ = std::make_shared<const Experience>(std::move(earlier));
  return *this;
}

World& World::deadline(Duration deadline) {
  goal_.deadline = Time{deadline};
  return goal(goal_);
}

World& World::budget(double amount) {
  goal_.budget = money(amount);
  return goal(goal_);
}

World& World::prefer(Prefer prefer) {
  goal_.prefer = prefer;
  return goal(goal_);
}

World& World::goal(const Goal& goal) {
  goal_ = goal;
  for (const auto& [id, job] : simulation_.jobs()) {
    simulation_.set_goal(id, goal);
  }
  return *this;
}

World& World::job(const std::string& steps, std::optional<JobId> replaces,
                  const std::function<void(Job&)>& adjust) {
  Job job = valid(formats::parse_job("steps: {" + steps + "}", "job.yaml"));
  if (adjust) {
    adjust(job);
  }
  return submit({.workload = std::make_shared<const Workload>(Workload{.job = std::move(job)}),
                 .work = [](StepIndex /*step*/, const pilot::Spawn& spawn) { return read_script(spawn); }},
                replaces);
}

World& World::tasks(int count, Duration each) {
  return job("work: {each: {range: 1-" + std::to_string(count) + "}, run: sleep " +
             std::to_string(each / 1ms) + "ms}");
}

World& World::workload(Workload workload) {
  const auto shared = std::make_shared<const Workload>(std::move(workload));
  return submit({.workload = shared, .work = sim::true_work(shared, experience_.get(), seed_)}, {});
}

World& World::submit(sim::Submission submission, std::optional<JobId> replaces) {
  EXPECT_TRUE(scheduling::check_fit(submission.workload->job, site()));
  submission.goal = goal_;
  submission.experience = experience_;
  simulation_.submit(replaces.value_or(JobId{static_cast<std::uint32_t>(simulation_.jobs().size() + 1)}),
                     std::move(submission));
  return *this;
}

void World::run_for(Duration duration) {
  if (!std::exchange(has_started_, true)) {
    simulation_.start();
  }
  simulation_.run_until(now() + duration);
}

void World::finish(Duration within) {
  run_for({});
  const Time limit = now() + within;
  while (!engine().is_idle() && now() < limit) {
    run_for(1s);
  }
  ASSERT_TRUE(engine().is_idle()) << "the job does not end";
  run_for(1s);
  checks_.check_end();
}

void World::start_worker_by_hand(int cpus) {
  simulation_.hosts().start_by_hand({cpus, 8 * kGiB});
}

void World::refuse_launches(launch::Refused refusal) {
  faults().launches = Launches::kAreRefused;
  faults().refusal = std::move(refusal);
}

std::vector<WorkerId> World::workers() const {
  std::vector<WorkerId> up;
  for (const sim::Life& life : lives()) {
    if (!life.ended) {
      up.push_back(life.worker);
    }
  }
  return up;
}

std::vector<World::Run> World::runs_of(const std::string& task) const {
  std::vector<Run> found;
  std::ranges::copy_if(runs_, std::back_inserter(found), [&](const Run& run) { return run.task == task; });
  return found;
}

int World::kills() const {
  return static_cast<int>(std::ranges::count_if(runs_, &Run::was_killed));
}

std::vector<std::string> World::warnings() const {
  std::vector<std::string> texts;
  for (const notice::Warning& warning : notices<notice::Warning>()) {
    texts.push_back(warning.text);
  }
  return texts;
}

void World::on_start(sim::HostId host, const pilot::Spawn& spawn) {
  const bool is_graph = simulation_.jobs().at(spawn.step->job).workload->job.graph != nullptr;
  places_[spawn.task.attempt.id] = runs_.size();
  runs_.push_back(
      {.task = is_graph ? item_text(spawn.task.item) : task_name(spawn.step->name, spawn.task.position),
       .job = spawn.step->job,
       .worker = lives()[host].worker,
       .attempt = spawn.task.attempt,
       .started = now()});
}

void World::on_end(sim::HostId /*host*/, const Attempt& attempt, const Outcome& outcome) {
  Run& run = runs_[places_.at(attempt.id)];
  run.ended = now();
  run.was_killed = outcome.ending == Ending::kSignalled;
  run.ok = outcome.ok();
}

sim::HostId World::host_of(WorkerId worker) const {
  const auto found = std::ranges::find_if(
      lives(), [&](const sim::Life& life) { return !life.ended && life.worker == worker; });
  if (found == lives().end()) {
    throw std::invalid_argument(worker_name(worker) + " is not up");
  }
  return static_cast<sim::HostId>(found - lives().begin());
}

}  // namespace limber::testing
