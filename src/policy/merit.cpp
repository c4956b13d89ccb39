#include "policy/merit.hpp"

#include <algorithm>
#include <cmath>

#include "policy/futures.hpp"

namespace limber::policy {
namespace {

/// On a first run some deadlines are only met by paying many times over for every job; later, all are met.
constexpr double kMissOnFirstRun = 3;
constexpr double kMissWhenInformed = 8;
/// What a first run may risk, and what each risk beyond that counts for besides.
constexpr double kPromisedRisk = 0.05;
constexpr double kBrokenPromise = 3;
constexpr double kOverBudget = 10;
/// The share of the budget by which a forecast of the cost may be off.
constexpr double kBudgetBlur = 0.01;
/// Under `prefer: cost`, how late counts this much less.
constexpr double kPatienceForCost = 0.05;
constexpr double kUnfinished = 200;
/// Of the time that is left: for what a rollout leaves out, and for futures worse than those drawn.
constexpr double kMargin = 0.015;
constexpr double kMarginInDoubt = 0.06;
/// For messages, and for processes to start and end.
constexpr double kMarginSeconds = 0.2;
/// The weight of what the goal does not ask for, which settles ties.
constexpr double kSlight = 0.002;
constexpr double kLeastSeconds = 0.1;

}  // namespace

Merit::Merit(const Scene& scene, double work_seconds)
    : aim_(scene.aim),
      held_workers_(scene.held_workers()),
      first_boot_(scene.loads.empty() ? scene.quickest_boot : 0) {
  double cheapest = kForever;
  for (const Scene::Kind& kind : scene.kinds) {
    cheapest = kind.tier == Scene::Tier::kPaid ? std::min(cheapest, kind.price / kind.size.cpus / kind.speed)
                                               : cheapest;
  }
  const bool has_free = std::ranges::any_of(scene.shapes, &Scene::Shape::has_free_pool);
  const bool may_pay = std::ranges::any_of(scene.shapes, [&](const Scene::Shape& shape) {
    return std::ranges::any_of(shape.offers, [&](std::uint32_t kind) { return scene.kinds[kind].price > 0; });
  });
  if (!may_pay && aim_.spent == 0) {
    base_cost_ = aim_.worker_seconds + kLeastSeconds;
  } else {
    // Against a cost of nothing, any money would look infinitely dear.
    cheapest = cheapest == kForever ? aim_.spent / (work_seconds + 1) : cheapest;
    free_worth_ = cheapest * scene.cpus_of_worker / 50;
    base_cost_ = aim_.spent + cheapest * (kLeastSeconds + (has_free ? work_seconds / 10 : 0));
  }
  for (const Scene::Kind& kind : scene.kinds) {
    const Scene::Source& source = scene.sources[kind.pool];
    last_lease_ = std::max(last_lease_,
                           kind.price * std::ceil(source.lease / source.billing_unit) * source.billing_unit);
  }
  is_first_run_ = std::ranges::any_of(scene.work.steps, is_doubtful);
  margin_ = is_first_run_ ? kMarginInDoubt : kMargin;
  miss_ = is_first_run_ ? kMissOnFirstRun : kMissWhenInformed;
}

double Merit::cost_of(const Forecast& forecast) const {
  return base_cost_ + forecast.money + free_worth_ * forecast.free_seconds;
}

/// From 0 to 1.
double Merit::missed(double time) const {
  const double left = aim_.deadline.value_or(0);
  const double margin = margin_ * std::max(left - first_boot_, aim_.allowed / 10) + kMarginSeconds;
  return 1 / (1 + std::exp(std::min((left - margin - time) / (margin / 3), 50.0)));
}

double Merit::lateness_loss(double time) const {
  const double how_late = std::log1p(std::max(0.0, time - aim_.deadline.value_or(0)) / aim_.allowed);
  return miss_ * (missed(time) + how_late * (aim_.prefer == Prefer::kPerformance ? 1 : kPatienceForCost));
}

double Merit::overspending_loss(double money) const {
  if (!aim_.budget) {
    return 0;
  }
  const double excess = std::log((aim_.spent + money) / std::max(*aim_.budget, 1e-6));
  return kOverBudget * (1 / (1 + std::exp(std::min(-excess / kBudgetBlur, 50.0))) + std::max(excess, 0.0));
}

double Merit::loss(const Forecast& forecast) const {
  const double cost = std::log(cost_of(forecast));
  const double time = std::log(aim_.elapsed + forecast.time + kLeastSeconds);
  double loss = time + cost;
  if (aim_.deadline) {
    loss = cost + lateness_loss(forecast.time) + kSlight * time;
  } else if (aim_.budget) {
    loss = time + kSlight * cost;
  }
  loss += forecast.money > 0
              ? overspending_loss(std::min(forecast.money + last_lease_, forecast.budget_needed))
              : 0;
  return loss + (forecast.is_complete ? 0 : kUnfinished);
}

double Merit::mean_loss(const std::vector<Forecast>& forecasts) const {
  const auto count = static_cast<double>(forecasts.size());
  double mean = 0;
  double risk = 0;
  std::vector<double> needed;
  for (const Forecast& forecast : forecasts) {
    mean += loss(forecast) / count;
    risk += aim_.deadline ? missed(forecast.time) / count : 0;
    needed.push_back(forecast.money > 0 && forecast.peak > held_workers_ ? forecast.budget_needed : 0);
  }
  // Leases must fit only to grow, and only in the usual future. Otherwise the arbiter frees them in time, by
  // letting workers go early.
  std::ranges::sort(needed);
  const double usual = needed[needed.size() / 2];
  mean += usual > 0 ? overspending_loss(usual) : 0;
  return mean + (is_first_run_ ? kBrokenPromise * std::max(0.0, risk - kPromisedRisk) : 0);
}

}  // namespace limber::policy
