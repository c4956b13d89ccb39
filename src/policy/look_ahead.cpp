#include "policy/look_ahead.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "estimate/log_normal.hpp"
#include "policy/opening.hpp"
#include "policy/reasons.hpp"
#include "policy/urgency.hpp"

namespace limber::policy {
namespace {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The middle, over the futures, of what `measure` makes of each one's tenures.
template <typename Measure>
double median_over(const Trial& trial, const Measure& measure) {
  std::vector<double> values;
  for (const Forecast& forecast : trial.forecasts) {
    values.push_back(measure(forecast.tenures));
  }
  return median_of(std::move(values));
}

/// The new workers of a future, from the `skipped`-th on: when the first must be asked for.
double next_request(const std::vector<Tenure>& tenures, int skipped) {
  std::vector<const Tenure*> planned;
  for (const Tenure& tenure : tenures) {
    if (!tenure.crew && tenure.is_planned) {
      planned.push_back(&tenure);
    }
  }
  std::ranges::stable_sort(planned, {}, &Tenure::requested);
  double first = kForever;
  int count = -skipped;
  for (const Tenure* tenure : planned) {
    count += tenure->workers;
    first = count > 0 ? std::min(first, tenure->requested) : first;
  }
  return first;
}

/// A gap of unknown length is waited out for a boot time: whichever way it turns out, that wastes no more.
/// This is how many workers are worth keeping so.
double wanted_after_gap(const Scene& scene, const Trial& trial) {
  const bool is_blind = std::ranges::any_of(scene.work.batches, [&](const Work::Batch& batch) {
    return batch.after.empty() && !scene.work.steps[batch.step].belief;
  });
  return !is_blind ? 0 : median_over(trial, [](const std::vector<Tenure>& tenures) {
    return std::accumulate(tenures.begin(), tenures.end(), 0.0, [](double sum, const Tenure& tenure) {
      return sum + (tenure.crew ? 0 : tenure.workers);
    });
  });
}

/// Tasks that the budget stops are paid for and lost. So while nothing bounds their length, no more are begun
/// than it would let run for long.
int affordable_workers(const Scene& scene) {
  constexpr double kLongTask = 7'200;
  const bool is_blind = std::ranges::any_of(scene.work.batches, [&](const Work::Batch& batch) {
    const Work::Step& step = scene.work.steps[batch.step];
    return !step.belief && step.size != 1 && batch.after.empty() && batch.after_each.empty();
  });
  double price = kForever;
  for (const Scene::Kind& kind : scene.kinds) {
    price = kind.price > 0 ? std::min(price, kind.price) : price;
  }
  const double paid = scene.aim.budget && !scene.aim.deadline && is_blind
                          ? (*scene.aim.budget - scene.aim.spent) / price / kLongTask
                          : kForever;
  return scene.most_free + static_cast<int>(std::min<double>(std::max(paid, 1.0), scene.most_paid));
}

}  // namespace

void LookAhead::run() {
  Planner planner(scene_);
  const Trial trial = choose(planner);
  const Trial committed = with_best_opening(planner, trial);
  plan_.course = trial.course;
  plan_.priorities = priorities_of(scene_.work, planner.urgencies(), brief_.steps_in_job);
  part_with_workers(trial, committed);
  order_workers(planner, trial, committed);
  for (const Scene::Crew& crew : scene_.crews) {
    plan_.kept += crew.workers.size();
  }
  plan_.kept -= plan_.partings.size();
  foresee(planner, trial);
  schedule_review(trial);
  plan_.effort = planner.effort();
}

Time LookAhead::at(double seconds) const {
  return seconds == kForever ? kNever : brief_.now + estimate::duration_of(seconds);
}

Trial LookAhead::choose(Planner& planner) {
  constexpr double kSurprise = 0.03;
  const int most = std::min(brief_.most_workers, affordable_workers(scene_));
  std::optional<Trial> followed =
      brief_.followed ? std::optional(planner.attempt(*brief_.followed)) : std::nullopt;
  if (followed && brief_.depth == Depth::kCheck && std::abs(followed->loss - brief_.loss) < kSurprise) {
    plan_.loss = brief_.loss;
    return std::move(*followed);
  }
  plan_.depth = followed ? std::max(brief_.depth, Depth::kNearby) : Depth::kAll;
  Trial best = plan_.depth == Depth::kAll ? planner.search(most) : planner.adjust(*followed, most);
  if (followed && plan_.depth == Depth::kAll) {
    best = planner.better_of(std::move(best), std::move(*followed), most);
  }
  best = planner.or_widest(std::move(best), most);
  plan_.loss = best.loss;
  return best;
}

/// Keeps workers that were to go in place of new ones. Returns how many are still wanted.
int LookAhead::reprieve(std::uint32_t kind, int wanted) {
  for (const Scene::Crew& crew : scene_.crews) {
    const bool is_as_good = crew.kind == kind && (crew.booting_for || crew.ends_at == kForever);
    for (auto worker = crew.workers.begin(); is_as_good && wanted > 0 && worker != crew.workers.end();
         ++worker) {
      wanted -= static_cast<int>(plan_.partings.erase(*worker));
      plan_.rests.erase(*worker);
    }
  }
  return wanted;
}

void LookAhead::order_workers(Planner& planner, const Trial& trial, const Trial& committed) {
  const Course::Opening& opening = committed.course.opening.value();
  for (std::uint32_t index = 0; index < scene_.kinds.size(); ++index) {
    const Scene::Kind& kind = scene_.kinds[index];
    const int count = kind.tier == Scene::Tier::kAtHand ? 0 : reprieve(index, opening.launches[index]);
    if (count <= 0) {
      continue;
    }
    int target = count;
    for (const Scene::Crew& crew : scene_.crews) {
      target += crew.kind == index ? static_cast<int>(crew.workers.size()) : 0;
    }
    const Work::Step& step = first_step_on(scene_, committed, index);
    plan_.orders.push_back(
        {{kind.pool, kind.type, step.job, why_launched(scene_, planner, trial, committed, step)},
         count,
         target});
  }
}

void LookAhead::part_with_workers(const Trial& trial, const Trial& committed) {
  double wanted_later = wanted_after_gap(scene_, trial);
  for (std::uint32_t index = 0; index < scene_.crews.size(); ++index) {
    const Scene::Crew& crew = scene_.crews[index];
    const Scene::Kind& kind = scene_.kinds[crew.kind];
    const bool is_surplus = trial.forecasts[0].tenures[index].is_surplus;
    if (crew.is_held || kind.tier == Scene::Tier::kAtHand || committed.course.opening.value().keeps[index] ||
        (crew.is_busy && !is_surplus)) {
      continue;
    }
    const bool waits = !crew.is_busy && (scene_.work.expects_more || (wanted_later > 0 && !is_surplus));
    wanted_later -= waits ? static_cast<double>(crew.workers.size()) : 0;
    const double last_start = median_over(trial, [index](const std::vector<Tenure>& tenures) {
      return tenures[index].first_batch ? tenures[index].last_start : -1;
    });
    const Plan::Parting parting{why_released(scene_, trial, crew, is_surplus),
                                estimate::duration_of(waits ? scene_.sources[kind.pool].boot : 0)};
    for (const WorkerId worker : crew.workers) {
      plan_.partings.emplace(worker, parting);
      if (is_surplus) {
        plan_.rests.emplace(worker, at(last_start < 0 ? 0 : last_start + (crew.paid_to - last_start) / 4));
      }
    }
  }
}

void LookAhead::foresee(Planner& planner, const Trial& trial) {
  const double time = trial.quantile(&Forecast::time, 0.5);
  plan_.horizon = estimate::duration_of(time);
  if (!scene_.work.is_known() || !trial.forecasts[0].is_complete) {
    return;
  }
  const double cost = scene_.aim.spent + trial.quantile(&Forecast::money, 0.5);
  plan_.prospect = Prospect{at(time), money_of(cost)};
  if (plan_.depth != Depth::kCheck) {
    plan_.trouble = trouble_with(planner, trial);
  }
}

void LookAhead::schedule_review(const Trial& trial) {
  const double boot = scene_.quickest_boot;
  double pause = estimate::seconds(plan_.horizon) / 20;
  if (!trial.forecasts[0].is_complete) {
    // What holds it up is a pool, and a change there is news.
    pause = std::max(pause, scene_.aim.elapsed / 20);
  } else if (scene_.aim.deadline.value_or(0) > 0) {
    pause = std::min(pause, scene_.aim.deadline.value_or(0) / 20);
  }
  // Each moment that a task goes on is news of its step.
  for (const Scene::Load& load : scene_.loads) {
    const Work::Step& step = scene_.work.steps[scene_.work.batches[load.batch].step];
    if (is_doubtful(step) || load.age > step.belief.value().level * load.weight) {
      pause = std::min(pause, std::max(boot / 4, step.oldest_age / 5));
    }
  }
  const auto is_waiting = [this](const Scene::Crew& crew) {
    return !crew.is_busy && !crew.is_held && !plan_.partings.contains(crew.workers[0]);
  };
  pause = std::ranges::any_of(scene_.crews, is_waiting) ? std::min(pause, boot / 4) : pause;

  int ordered = 0;
  for (const Plan::Order& order : plan_.orders) {
    ordered += order.count;
  }
  pause = std::min(pause, median_over(trial, [&](const std::vector<Tenure>& tenures) {
                     return next_request(tenures, ordered);
                   }));
  constexpr double kShortestPause = 0.05;
  plan_.review_at = at(std::max({pause, kShortestPause, boot / 30, scene_.aim.elapsed / 2000}));
}

}  // namespace limber::policy
