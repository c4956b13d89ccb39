#include "sim/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/quantities.hpp"

namespace limber::sim {
namespace {

/// A launch that was decided on reaches the provider within this time.
constexpr Duration kLaunchOnItsWay = 100ms;

// Not Billing::cost, which is among the things checked.
Money true_cost(const Life& life, Time now) {
  const Time from = life.billing.from == Billing::From::kRequest ? life.requested : life.starts;
  const Duration held = life.ended.value_or(now) - from;
  if (held < Duration{}) {
    return {};
  }
  const Duration unit = life.billing.unit;
  const Duration rounded = (held / unit + (held % unit > Duration{} ? 1 : 0)) * unit;
  const __int128 exact =
      __int128{life.type.hourly_price.millionths} * std::max(rounded, life.billing.minimum).count();
  return {static_cast<std::int64_t>(exact / Duration{1h}.count())};
}

}  // namespace

Checks::Checks(Simulation& simulation, Sink report) : simulation_(simulation), report_(std::move(report)) {
  simulation.add_witness(*this);
}

void Checks::check_end() const {
  for (const Life& life : simulation_.hosts().lives()) {
    require(life.ended || !life.pool, "no machine left", worker_name(life.worker) + " is still up");
  }
  for (const auto& [job, at_launch] : budgets_) {
    if (const auto at_end = simulation_.jobs().at(job).goal.budget; at_launch && at_end) {
      const Money budget = std::max(*at_launch, *at_end);
      const Money bill = true_bill(job);
      require(
          bill <= budget, "budget",
          fmt::format("the machines cost {}, and the budget is {}", money_text(bill), money_text(budget)));
    }
  }
}

void Checks::check_all_done(JobId job) const {
  const Simulation::StoredJob& stored = simulation_.jobs().at(job);
  for (StepIndex step = 0; step < stored.keys.size(); ++step) {
    const Listing* listing = simulation_.journal().last_listing(stored.keys[step]);
    require(listing != nullptr, "one result", stored.workload->job.steps[step].name + " was never reached");
    for (Position position = 0; listing != nullptr && position < listing->items->size(); ++position) {
      const auto result = results_.find({stored.keys[step], listing->serial_at(position)});
      require(result != results_.end() && result->second == Verdict::kDone, "one result",
              stored.workload->job.task_name(step, position) + " is not recorded as done");
    }
  }
}

Money Checks::true_bill(JobId job) const {
  const auto& records = simulation_.journal().workers();
  Money bill;
  for (const Life& life : simulation_.hosts().lives()) {
    if (const auto record = records.find(life.worker); record != records.end() && record->second.job == job) {
      bill += true_cost(life, simulation_.now());
    }
  }
  return bill;
}

void Checks::on_commit(const Record& record) {
  const auto* attempt = std::get_if<AttemptRecord>(&record);
  if (attempt == nullptr || (attempt->verdict != Verdict::kDone && attempt->verdict != Verdict::kFailed)) {
    return;
  }
  const std::string name = fmt::format("task {} of step {}", attempt->task.serial + 1,
                                       simulation_.step_of(attempt->task.step) + 1);
  const bool is_first = results_.emplace(attempt->task, attempt->verdict).second;
  results_in_step_[attempt->task.step] += is_first ? 1 : 0;
  require(is_first, "one result", name + " has a second result");
  require(attempt->verdict != Verdict::kDone || succeeded_.contains(attempt->task), "one result",
          name + " is recorded as done, but none of its processes succeeded");
}

void Checks::on_launch(const effect::Launch& launch) {
  const std::string name = worker_name(launch.worker);
  const auto& records = simulation_.journal().workers();
  const auto record = records.find(launch.worker);
  require(record != records.end(), "launch on disk", name + " is launched before it is recorded");
  require(launched_.insert(launch.worker).second, "launch on disk", name + " is launched twice");
  const auto up = std::ssize(simulation_.hosts().up_in(launch.pool));
  require(up < max_of(launch.pool), "caps",
          fmt::format("{} joins {} in a pool whose max is {}", name, count_text(up, "machine"),
                      max_of(launch.pool)));
  check_launch_rate(launch.pool);
  if (record != records.end()) {
    note_budget(record->second.job);
  }
}

void Checks::on_start(HostId host, const pilot::Spawn& spawn) {
  const Attempt& attempt = spawn.task.attempt;
  const std::string name = task_name(spawn.step->name, spawn.task.position);
  check_room(host, spawn, name);
  check_order(spawn, name);
  running_[attempt.id] = {host, spawn.step->job, attempt, simulation_.network().sound_link(host)};
}

void Checks::on_end(HostId /*host*/, const Attempt& attempt, const Outcome& outcome) {
  running_.erase(attempt.id);
  if (outcome.ok()) {
    succeeded_.insert(attempt.task);
  }
}

void Checks::on_max_changing(PoolIndex pool) {
  earlier_maxes_[pool].emplace_back(simulation_.now(), simulation_.site().pools.at(pool).max);
}

void Checks::check_room(HostId host, const pilot::Spawn& spawn, const std::string& name) const {
  const Life& life = simulation_.hosts().lives()[host];
  const Job& job = simulation_.jobs().at(spawn.step->job).workload->job;
  const Step& step = job.steps.at(simulation_.step_of(spawn.step->key));
  const auto& network = simulation_.network();
  Resources free = life.type.size;
  int in_job = 1;
  int in_step = 1;
  for (const auto& [id, process] : running_) {
    free -= process.host == host ? process.attempt.reserved : Resources{};
    // What runs out of the coordinator's sight is beyond its limits.
    if (process.job == spawn.step->job && process.link && process.link == network.sound_link(process.host)) {
      ++in_job;
      in_step += process.attempt.task.step == spawn.step->key ? 1 : 0;
    }
  }
  require(free.holds(spawn.task.attempt.reserved), "caps", name + " overfills its worker");
  require(!network.sound_link(host) ||
              (in_job <= job.max_parallel.value_or(in_job) && in_step <= step.max_parallel.value_or(in_step)),
          "caps", name + " is beyond max_parallel");
  const std::string pool = life.pool ? simulation_.site().pools[*life.pool].name : std::string(kManualPool);
  require(step.pools.empty() || std::ranges::count(step.pools, pool) > 0, "caps",
          name + " may not run in pool " + pool);
}

void Checks::check_order(const pilot::Spawn& spawn, const std::string& name) const {
  const Simulation::StoredJob& stored = simulation_.jobs().at(spawn.step->job);
  const Job& job = stored.workload->job;
  const StepIndex index = simulation_.step_of(spawn.step->key);
  for (const StepIndex parent : job.steps[index].after) {
    const Listing* listing = simulation_.journal().last_listing(stored.keys[parent]);
    const auto results = results_in_step_.find(stored.keys[parent]);
    const bool has_skips =
        std::holds_alternative<SameItemsAs>(job.steps[parent].each) &&
        std::ranges::any_of(results_, [](const auto& result) { return result.second == Verdict::kFailed; });
    require(listing != nullptr && (has_skips || (results == results_in_step_.end() ? 0 : results->second) >=
                                                    listing->items->size()),
            "order", name + " starts before step " + job.steps[parent].name + " has ended");
  }
  if (const auto* same = std::get_if<SameItemsAs>(&job.steps[index].each)) {
    require(has_succeeded(stored.keys[same->step], spawn.task.position), "order",
            name + " starts before its own parent is done");
  }
  if (!job.graph) {
    return;
  }
  const TaskIndex task = job.graph->index_of(index, spawn.task.position);
  require(simulation_.now() >= stored.started + job.graph->arrival(task), "order",
          name + " starts before it arrives");
  for (const TaskIndex parent : job.graph->parents(task)) {
    require(has_succeeded(stored.keys[job.graph->step_of(parent)], job.graph->position_of(parent)), "order",
            name + " starts before its parents are done");
  }
}

bool Checks::has_succeeded(StepKey step, Position position) const {
  const Listing* listing = simulation_.journal().last_listing(step);
  return listing != nullptr && position < listing->items->size() &&
         succeeded_.contains({step, listing->serial_at(position)});
}

void Checks::check_launch_rate(PoolIndex pool) {
  const auto rate = simulation_.site().pools[pool].launch_rate;
  if (!rate) {
    return;
  }
  std::vector<Time>& times = launch_times_[pool];
  times.push_back(simulation_.now());
  const auto recent = times.end() - std::ranges::upper_bound(times, simulation_.now() - rate->per);
  require(recent <= rate->launches, "launch rate",
          fmt::format("{} launches in {}, where {} are allowed", recent, duration_text(rate->per),
                      rate->launches));
}

int Checks::max_of(PoolIndex pool) const {
  int max = simulation_.site().pools[pool].max;
  if (const auto earlier = earlier_maxes_.find(pool); earlier != earlier_maxes_.end()) {
    for (const auto& [until, then] : earlier->second) {
      max = simulation_.now() <= until + kLaunchOnItsWay ? std::max(max, then) : max;
    }
  }
  return max;
}

void Checks::note_budget(JobId job) {
  const std::optional<Money> budget = simulation_.jobs().at(job).goal.budget;
  std::optional<Money>& highest = budgets_.try_emplace(job, budget).first->second;
  highest = highest && budget ? std::max(highest, budget) : std::nullopt;
}

void Checks::require(bool holds, const char* promise, const std::string& what) const {
  if (!holds) {
    report_({promise, fmt::format("at {}, {}", duration_text(simulation_.now().time_since_epoch()), what)});
  }
}

}  // namespace limber::sim
