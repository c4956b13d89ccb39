#include "scenario.hpp"

#include <algorithm>
#include <memory>

#include "sim/lengths.hpp"

namespace limber::testing {
namespace {

/// Every first type holds the widest task, and every walltime the longest.
constexpr int kWidestTask = 2;
constexpr Duration kShortestWalltime = 10min;

sim::Chance draw_rate(Dice& dice, sim::Chance most) {
  return dice.one_in(2) ? 0 : dice.between(0, most);
}

Pool draw_pool(Dice& dice, PoolIndex index) {
  Pool pool{.name = "pool" + std::to_string(index + 1), .provider = "simulated"};
  const bool is_free = dice.one_in(4);
  for (int type = dice.roll(1, 2); type > 0; --type) {
    const int cpus = dice.roll(pool.types.empty() ? kWidestTask : 1, 4);
    pool.types.push_back({.name = "type" + std::to_string(type),
                          .size = {cpus, 8 * kGiB},
                          .hourly_price = {is_free ? 0 : cpus * dice.between(100'000, 1'000'000)},
                          .speed_thousandths = dice.one_of({1000, 1000, 500, 2000})});
  }
  pool.billing = {.from = dice.one_in(4) ? Billing::From::kStart : Billing::From::kRequest,
                  .unit = dice.one_of<Duration>({1s, 1s, 1min, 1h}),
                  .minimum = dice.one_of<Duration>({0s, 0s, 1min, 10min})};
  pool.boot = dice.one_of<Duration>({0s, 2s, 20s, 90s});
  pool.max = dice.roll(index == 0 ? 1 : 0, 6);
  pool.min = dice.one_in(5) ? std::min(pool.max, 1) : 0;
  pool.initial = dice.one_in(5) ? dice.roll(0, pool.max) : 0;
  pool.lease = dice.one_of<Duration>({30s, 2min, 5min});
  if (dice.one_in(4)) {
    pool.walltime = dice.between(kShortestWalltime, 2 * kShortestWalltime);
  }
  if (dice.one_in(3)) {
    pool.launch_rate = {dice.roll(1, 4), dice.one_of<Duration>({10s, 1min})};
  }
  pool.traits = {.list_every = 30s, .list_gap = 10ms, .listing_lag = dice.one_of<Duration>({0s, 3s, 20s})};

  pool.behaviour.boot_spread = dice.one_in(2) ? pool.boot / 2 : 0s;
  if (pool.billing.from == Billing::From::kStart) {
    pool.behaviour.queue_wait = dice.one_of<Duration>({0s, 5s, 40s});
  }
  if (dice.one_in(5)) {
    pool.behaviour.reclaim_after = dice.one_of<Duration>({2min, 20min});
    pool.behaviour.reclaim_notice = dice.one_of<Duration>({0s, 5s, 2min});
  }
  if (dice.one_in(5)) {
    pool.behaviour.capacity = dice.roll(index == 0 ? 1 : 0, 3);
  }
  if (pool.types.size() > 1 && dice.one_in(3)) {
    pool.behaviour.type_capacity[pool.types.back().name] = 0;
  }
  return pool;
}

void add_step(Dice& dice, Workload& workload, Step step, std::size_t tasks) {
  const auto typical = dice.one_of<Duration>({2ms, 300ms, 7s, 7s, 40s, 100s});
  RecordedStep& recorded = workload.steps.emplace_back();
  for (std::size_t task = 0; task < tasks; ++task) {
    recorded.lengths.push_back(dice.one_in(20) ? 0s : dice.between(typical / 2, typical * 3 / 2));
  }
  step.name = "step" + std::to_string(workload.steps.size());
  step.needs.cpus = dice.one_in(4) ? kWidestTask : 1;
  step.retries = dice.one_of({0, 0, 1, 2});
  if (dice.one_in(2)) {
    step.estimate = dice.one_of({typical, typical, typical / 10, typical * 2});
  }
  if (dice.one_in(5)) {
    step.max_parallel = dice.roll(1, 4);
  }
  if (dice.one_in(8)) {
    step.pools = {"pool1"};
  }
  workload.job.steps.push_back(std::move(step));
}

SharedItems numbered(std::size_t first, std::size_t count) {
  const Range range{.first = static_cast<std::int64_t>(first), .count = static_cast<std::uint32_t>(count)};
  return std::make_shared<const Items>(Items{.sources = {range}});
}

Workload draw_steps(Dice& dice) {
  Workload workload;
  for (int index = 0, steps = dice.roll(1, 4); index < steps; ++index) {
    std::size_t tasks = dice.one_in(3) ? 1 : dice.roll(2, 30);
    Step step{.each = numbered(1, tasks)};
    const bool follows_each = index > 0 && dice.one_in(3);
    const StepIndex followed = follows_each ? dice.roll(0, index - 1) : index;
    if (follows_each) {
      step.each = SameItemsAs{followed};
      tasks = workload.steps[followed].lengths.size();
    }
    for (StepIndex parent = 0; parent < workload.steps.size(); ++parent) {
      if (parent != followed && dice.one_in(follows_each ? 6 : 2)) {
        step.after.push_back(parent);
      }
    }
    add_step(dice, workload, std::move(step), tasks);
  }
  return workload;
}

Workload draw_graph(Dice& dice) {
  Workload workload;
  std::vector<std::size_t> sizes(dice.roll(1, 4));
  std::vector<TaskIndex> order;
  for (std::size_t& size : sizes) {
    size = dice.roll(1, 20);
    add_step(dice, workload, {.each = numbered(order.size(), size)}, size);
    for (std::size_t added = 0; added < size; ++added) {
      order.push_back(static_cast<TaskIndex>(order.size()));
    }
  }
  // Shuffled, the steps of a record depend on each other both ways.
  for (std::size_t place = dice.one_in(2) ? 1 : order.size(); place < order.size(); ++place) {
    std::swap(order[place], order[dice.roll(0, static_cast<int>(place))]);
  }
  const bool has_arrivals = dice.one_in(3);
  std::vector<Duration> arrivals;
  std::vector<TaskGraph::Edge> edges;
  for (int place = 0; place < std::ssize(order); ++place) {
    for (int parents = place > 0 ? dice.roll(0, 2) : 0; parents > 0; --parents) {
      edges.push_back({order[dice.roll(0, place - 1)], order[place]});
    }
    if (has_arrivals) {
      arrivals.push_back(dice.between(Duration{}, 10min));
    }
  }
  workload.job.graph = std::make_shared<const TaskGraph>(sizes, edges, arrivals);
  return workload;
}

Experience draw_experience(Dice& dice, const Workload& workload) {
  Experience earlier;
  std::vector<SharedItems> items;
  for (const RecordedStep& recorded : workload.steps) {
    const Each& each = workload.job.steps[items.size()].each;
    const auto* same = std::get_if<SameItemsAs>(&each);
    items.push_back(same != nullptr ? SharedItems{items[same->step]} : std::get<SharedItems>(each));
    StepExperience& step = earlier.steps.emplace_back(StepExperience{.tasks = std::ssize(recorded.lengths)});
    for (Position position = 0; position < recorded.lengths.size(); ++position) {
      step.timings.push_back(
          {fingerprint(items.back()->at(position)), dice.around(recorded.lengths[position])});
    }
  }
  return earlier;
}

Goal draw_goal(Dice& dice, const Site& site, Duration work) {
  Goal goal{.prefer = dice.one_in(3) ? Prefer::kCost : Prefer::kPerformance};
  if (dice.one_in(2)) {
    goal.deadline = Time{dice.between(Duration{10s}, work + 5min)};
  }
  if (dice.one_in(2)) {
    const Pool& pool = site.pools[0];
    const Money one_worker = pool.billing.cost(pool.types[0].hourly_price, pool.boot + work / 2 + pool.lease);
    goal.budget = Money{(one_worker.millionths + 10'000) * dice.roll(30, 400) / 100};
  }
  return goal;
}

sim::Faults draw_faults(Dice& dice) {
  return {.faulty_launches = draw_rate(dice, 700'000),
          .failed_listings = draw_rate(dice, 500'000),
          .refused_terminations = draw_rate(dice, 300'000),
          .late_messages = draw_rate(dice, 50'000),
          .lost_messages = draw_rate(dice, 20'000),
          .longest_delay = dice.one_of<Duration>({50ms, 5s, 1min})};
}

}  // namespace

Scenario draw_scenario(std::uint64_t seed) {
  Dice dice(seed, 0);
  Scenario scenario;
  for (int pools = dice.roll(1, 3); pools > 0; --pools) {
    scenario.site.pools.push_back(draw_pool(dice, scenario.site.pools.size()));
  }
  scenario.policy = dice.one_of({"auto", "auto", "auto", "queue", "queue:idle=3s", "fixed:3"});

  Workload drawn = dice.one_in(3) ? draw_graph(dice) : draw_steps(dice);
  if (dice.one_in(6)) {
    drawn.job.max_parallel = dice.roll(2, 8);
  }
  const auto workload = std::make_shared<const Workload>(std::move(drawn));
  Duration work{};
  for (const RecordedStep& step : workload->steps) {
    for (const Duration length : step.lengths) {
      work += length;
    }
  }
  // Every third task needs all of its retries.
  const auto flaky = [workload, truth = sim::true_work(workload, nullptr, seed)](StepIndex step,
                                                                                 const pilot::Spawn& spawn) {
    sim::Work done = truth(step, spawn);
    const bool fails =
        spawn.task.position % 3 == 0 && spawn.task.attempt.number <= workload->job.steps[step].retries;
    done.exit_status = fails ? 1 : 0;
    return done;
  };
  scenario.job = {.workload = workload, .work = flaky, .goal = draw_goal(dice, scenario.site, work)};
  if (dice.one_in(3)) {
    scenario.job.experience = std::make_shared<const Experience>(draw_experience(dice, *workload));
  }

  scenario.delays = {.message = dice.one_of<Duration>({0ms, 1ms, 40ms}),
                     .commit = dice.one_of<Duration>({1ms, 3ms, 60ms}),
                     .provider = dice.one_of<Duration>({2ms, 2ms, 2s})};
  scenario.faults = draw_faults(dice);
  scenario.storm = work / 3 + scenario.site.pools[0].boot * 2 + 1s;
  scenario.restarts = draw_rate(dice, 400'000);
  scenario.lost_workers = draw_rate(dice, 600'000);
  scenario.may_hang_machines = !scenario.job.goal.budget && scenario.faults.refused_terminations == 0;
  return scenario;
}

}  // namespace limber::testing
