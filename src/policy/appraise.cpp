#include "policy/appraise.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "estimate/log_normal.hpp"
#include "policy/planner.hpp"
#include "policy/trouble.hpp"
#include "policy/urgency.hpp"
#include "policy/work_reader.hpp"

namespace limber::policy {
namespace {

using estimate::duration_of;

constexpr double kNineteenInTwenty = 0.95;

void name_obstacles(const Scene& scene, Appraisal& appraisal) {
  for (std::size_t index = 0; index < scene.work.steps.size(); ++index) {
    const Work::Step& step = scene.work.steps[index];
    const Scene::Shape& shape = scene.shapes[scene.shape_of[index]];
    const bool is_served =
        !shape.offers.empty() ||
        std::ranges::any_of(scene.crews, [&](const Scene::Crew& crew) { return shape.fits[crew.kind]; });
    auto& names = is_served ? appraisal.unknown_steps : appraisal.unserved_steps;
    if ((!is_served || !step.belief || !step.is_counted) && std::ranges::count(names, step.name) == 0) {
      names.push_back(step.name);
    }
  }
}

const Forecast& middle_forecast(const Trial& trial) {
  const double time = trial.quantile(&Forecast::time, 0.5);
  return *std::ranges::find(trial.forecasts, time, &Forecast::time);
}

/// Changes in the number of workers, by time and kind.
std::map<std::pair<Duration, std::uint32_t>, int> turns_in(const Forecast& forecast) {
  std::map<std::pair<Duration, std::uint32_t>, int> turns;
  for (const Tenure& tenure : forecast.tenures) {
    turns[{duration_of(tenure.requested), tenure.kind}] += tenure.workers;
    turns[{duration_of(tenure.released), tenure.kind}] -= tenure.workers;
  }
  return turns;
}

Appraisal::Option option_of(const Scene& scene, const Trial& trial) {
  Appraisal::Option option{
      .time = duration_of(trial.mean(&Forecast::time)),
      .time_at_most = duration_of(trial.quantile(&Forecast::time, kNineteenInTwenty)),
      .cost = money_of(trial.mean(&Forecast::money)),
      .budget_needed = money_of(trial.quantile(&Forecast::budget_needed, kNineteenInTwenty))};
  option.budget_needed = std::max(option.budget_needed, option.cost);
  int workers = 0;
  for (const auto& [when, change] : turns_in(middle_forecast(trial))) {
    workers += change;
    option.workers = std::max(option.workers, workers);
  }
  // Crews overlap with their successors more than single workers would.
  const int allowed = std::accumulate(scene.sources.begin(), scene.sources.end(), 0,
                                      [](int sum, const Scene::Source& source) { return sum + source.max; });
  option.workers = std::min(option.workers, allowed);
  if (scene.aim.deadline) {
    // So few futures cannot show that anything is certain.
    option.chance_percent = std::min(99, static_cast<int>(100 * trial.share_within(*scene.aim.deadline)));
  }
  return option;
}

std::vector<Appraisal::Change> changes_in(const Outlook& outlook, const Scene& scene,
                                          const Forecast& forecast) {
  std::vector<Appraisal::Change> changes;
  std::vector<int> workers(scene.kinds.size());
  for (const auto& [when, change] : turns_in(forecast)) {
    const Scene::Kind& kind = scene.kinds[when.second];
    workers[when.second] += change;
    if (change != 0 && kind.pool < outlook.pools.size()) {
      const Pool& pool = *outlook.pools[kind.pool].spec;
      changes.push_back(
          {when.first, pool.name, pool.types[kind.type].name, std::min(workers[when.second], pool.max)});
    }
  }
  return changes;
}

/// The usual boot time of the pool that starts the first task.
double first_boot_in(const Scene& scene, const Forecast& forecast) {
  const auto first = std::ranges::min_element(forecast.tenures, {}, [](const Tenure& tenure) {
    return std::pair(!tenure.first_batch, tenure.first_start);
  });
  return first == forecast.tenures.end() ? 0 : scene.sources[scene.kinds[first->kind].pool].boot;
}

/// An option is worth showing if no other is about as fast and as cheap.
bool is_outdone(const Appraisal::Option& option, const Appraisal::Option& other) {
  return other.time * 49 <= option.time * 50 && other.cost <= option.cost &&
         (other.cost < option.cost || other.workers <= option.workers);
}

std::vector<Appraisal::Option> other_options(const Scene& scene, Planner& planner, const Trial& fastest) {
  std::vector<Appraisal::Option> options{option_of(scene, fastest)};
  const int base = scene.most_paid > 0 && fastest.peak() > scene.most_free ? scene.most_free : 0;
  const int most = std::min(fastest.course.size, base + fastest.peak());
  const auto add = [&](int size) {
    options.push_back(option_of(scene, planner.attempt({.size = size, .adapts = false})));
  };
  const int factor = most > 256 ? 4 : 2;
  for (int size = 1; size < base; size *= factor) {
    add(size);
  }
  if (base > 0 || scene.cpus_at_hand > 0) {
    add(base);
  }
  for (int size = 1; base + size < most; size *= factor) {
    add(base + size);
  }
  return options;
}

}  // namespace

Appraisal appraise(const Outlook& outlook) {
  Appraisal appraisal;
  Scene scene(outlook, WorkReader().read(outlook), outlook.now);
  name_obstacles(scene, appraisal);
  if (!appraisal.unknown_steps.empty() || !appraisal.unserved_steps.empty()) {
    return appraisal;
  }
  scene.counts_leases = true;
  Planner chooser(scene);
  const Trial chosen = chooser.search(std::numeric_limits<int>::max());
  appraisal.changes = changes_in(outlook, scene, middle_forecast(chosen));

  // What paid pools could do is shown also where `auto` would leave them unused.
  Outlook open = outlook;
  open.goal.budget = Money{std::numeric_limits<std::int64_t>::max()};
  const Scene whole(open, scene.work, outlook.now);
  Planner planner(whole);
  const Trial fastest = planner.fastest();
  appraisal.options = {option_of(scene, chosen)};
  std::vector<Appraisal::Option> others = other_options(whole, planner, fastest);
  std::ranges::stable_sort(
      others, {}, [](const Appraisal::Option& option) { return std::pair(option.cost, option.workers); });
  for (const Appraisal::Option& option : others) {
    if (std::ranges::none_of(appraisal.options, [&](const Appraisal::Option& kept) {
          return is_outdone(option, kept) ||
                 (kept.workers == option.workers && kept.time * 49 <= option.time * 50);
        })) {
      appraisal.options.push_back(option);
    }
  }
  const Duration chosen_time = appraisal.options[0].time;
  std::ranges::stable_sort(appraisal.options, std::greater{}, &Appraisal::Option::time);
  appraisal.chosen =
      std::ranges::find(appraisal.options, chosen_time, &Appraisal::Option::time) - appraisal.options.begin();

  appraisal.earliest = duration_of(earliest_end(whole, fastest));
  appraisal.first_boot = duration_of(first_boot_in(whole, middle_forecast(fastest)));
  appraisal.chain = longest_chain(whole.work, whole.most_cpus);
  return appraisal;
}

}  // namespace limber::policy
