// What an imagined fleet costs.

#include <algorithm>
#include <cmath>

#include "policy/imagined_fleet.hpp"

namespace limber::policy {

double ImaginedFleet::paid_until(const Unit& unit, double when) const {
  const double step = scene_.sources[scene_.kinds[unit.kind].pool].billing_unit;
  return unit.paid_to + std::ceil(std::max(0.0, when - unit.paid_to - kInstant) / step) * step;
}

double ImaginedFleet::cost_seconds(const Unit& unit, double until) const {
  return unit.workers * (unit.billed_at_once + unit.billed_between + paid_until(unit, until) - unit.paid_to);
}

/// The most that the bill and the leases of the workers then alive come to, at any release.
double ImaginedFleet::budget_needed() const {
  struct Turn {
    double at = 0;
    double lump = 0;
    double rate = 0;
  };
  std::vector<Turn> turns;
  for (const Unit& unit : units_) {
    const Scene::Kind& kind = scene_.kinds[unit.kind];
    const double lease = scene_.sources[kind.pool].lease;
    const double rate = kind.price * unit.workers;
    const double whole = kind.price * cost_seconds(unit, unit.released + lease);
    const double first = std::min(
        whole, kind.price * cost_seconds(unit, unit.requested + lease +
                                                   (unit.crew ? 0 : scene_.sources[kind.pool].boot_reserve)));
    const double from =
        rate > 0 ? std::max(unit.requested, unit.released - (whole - first) / rate) : unit.requested;
    turns.push_back({unit.requested, first, 0});
    turns.push_back({from, whole - first - rate * (unit.released - from), rate});
    turns.push_back(
        {unit.released + kInstant, kind.price * cost_seconds(unit, unit.released) - whole, -rate});
  }
  std::ranges::sort(turns, {}, &Turn::at);
  double most = 0;
  Turn sum;
  for (const Turn& turn : turns) {
    sum.lump += sum.rate * (turn.at - sum.at);
    most = std::max({most, sum.lump, sum.lump + turn.lump});
    sum = {turn.at, sum.lump + turn.lump, sum.rate + turn.rate};
  }
  return most;
}

Forecast ImaginedFleet::settle(double last_start, double end) {
  Forecast forecast{.time = end, .peak = peak_};
  forecast.tenures.reserve(units_.size());
  for (Unit& unit : units_) {
    if (!unit.is_gone) {
      const double wanted_to = unit.is_held ? last_start : std::min(leaves_at(unit), last_start);
      unit.released =
          std::max({unit.requested, wanted_to, unit.first_batch || unit.ready == 0 ? unit.idle_since : 0});
    }
    const Scene::Kind& kind = scene_.kinds[unit.kind];
    const double billed = cost_seconds(unit, unit.released);
    forecast.money += kind.price * billed;
    // Time times nothing would be least with no other workers, however long that took.
    const bool counts_seconds =
        kind.tier == Tier::kFree || (kind.tier == Tier::kAtHand && !scene_.aim.deadline);
    forecast.free_seconds += counts_seconds ? billed : 0;
    forecast.tenures.push_back(unit);
  }
  forecast.budget_needed = scene_.counts_leases ? budget_needed() : forecast.money;
  return forecast;
}

}  // namespace limber::policy
