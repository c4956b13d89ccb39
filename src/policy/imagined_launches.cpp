// Which workers an imagined fleet asks for, and when.

#include <algorithm>
#include <cmath>

#include "policy/imagined_fleet.hpp"

namespace limber::policy {

void ImaginedFleet::add_opening() {
  std::vector<int> launches =
      course_.opening ? course_.opening->launches : std::vector<int>(scene_.kinds.size());
  const auto launch = [this](std::uint32_t kind, int count) {
    const PoolIndex pool = scene_.kinds[kind].pool;
    while (count > 0) {
      const int workers = std::clamp(workers_ / Scene::kGrain, 1, count);
      Unit& unit = units_[add(kind, workers, earliest_request(kind, {.foreseen_at = -kForever}))];
      unit.kept_to = course_.is_eager ? kForever : unit.ready + kLeastStay * future_.boots[pool];
      count -= workers;
    }
  };
  for (std::uint32_t kind = 0; kind < launches.size(); ++kind) {
    launch(kind, launches[kind]);
  }
  if (course_.is_eager && !course_.opening && !future_.steps.empty()) {
    const Wish wish{.shape = scene_.widest_shape, .ready_tasks = std::numeric_limits<int>::max()};
    std::vector<std::uint32_t> kinds = scene_.shapes[wish.shape].offers;
    std::ranges::stable_sort(kinds, {}, [&](std::uint32_t kind) { return rank(kind, wish); });
    for (const std::uint32_t kind : kinds) {
      const Scene::Kind& own = scene_.kinds[kind];
      launch(kind, own.tier == Tier::kAtHand ? 0 : allowance(own, course_.size));
    }
  }
}

std::uint32_t ImaginedFleet::add(std::uint32_t kind, int workers, double requested) {
  const PoolIndex pool = scene_.kinds[kind].pool;
  const Scene::Source& source = scene_.sources[pool];
  Unit unit;
  unit.kind = kind;
  unit.workers = workers;
  unit.requested = requested;
  unit.ready = requested + future_.boots[pool];
  unit.billed_at_once = std::max(source.least_billed, source.billing_unit);
  unit.paid_to = (source.bills_boot ? requested : unit.ready) + unit.billed_at_once;
  unit.ends_at = unit.ready + source.walltime;
  launched_[pool] += workers;
  enter(unit);
  return static_cast<std::uint32_t>(units_.size() - 1);
}

int ImaginedFleet::allowance(const Scene::Kind& kind, int size) const {
  const int in_pool = scene_.sources[kind.pool].max - in_pool_[kind.pool];
  const int of_tier = kind.tier == Tier::kFree ? size : size - scene_.most_free;
  return kind.tier == Tier::kAtHand ? in_pool : std::min(in_pool, of_tier - in_tier_.at(place_of(kind.tier)));
}

bool ImaginedFleet::serves(const Wish& wish, double now) const {
  const Scene::Shape& shape = scene_.shapes[wish.shape];
  return std::any_of(units_.rbegin(), units_.rend(), [&](const Unit& unit) {
    return !unit.is_gone && !unit.is_surplus && shape.fits[unit.kind] &&
           (unit.ready > now || unit.tasks > 0) && unit.ends_at > now;
  });
}

double ImaginedFleet::earliest_request(std::uint32_t kind, const Wish& wish) const {
  const PoolIndex pool = scene_.kinds[kind].pool;
  const Scene::Source& source = scene_.sources[pool];
  const int periods = source.launches > 0 ? launched_[pool] / source.launches : 0;
  const bool is_after_opening = course_.opening && wish.foreseen_at >= 0;
  return std::max({periods * source.period, vacancies_[pool].empty() ? 0 : vacancies_[pool].front().at,
                   wish.foreseen_at, is_after_opening ? course_.opening->news_in : 0});
}

std::array<double, 5> ImaginedFleet::rank(std::uint32_t index, const Wish& wish) const {
  const Scene::Kind& kind = scene_.kinds[index];
  const auto used =
      static_cast<double>(std::min(kind.size.slots_for(scene_.shapes[wish.shape].needs), wish.ready_tasks));
  const double by_taste = course_.taste == Course::Taste::kFastest   ? -kind.speed
                          : course_.taste == Course::Taste::kSoonest ? scene_.sources[kind.pool].boot
                                                                     : 0;
  return {static_cast<double>(kind.tier), by_taste, kind.price / used / kind.speed, -used * kind.speed,
          static_cast<double>(kind.size.cpus)};
}

std::optional<std::uint32_t> ImaginedFleet::open(const Wish& wish, double now, double& retry_at) {
  const Scene::Shape& shape = scene_.shapes[wish.shape];
  std::optional<std::uint32_t> best;
  int best_room = 0;
  std::optional<bool> is_served;
  // A step that has no worker gets one, whatever the size; a free one if it can.
  for (const std::uint32_t index : shape.offers) {
    const Scene::Kind& kind = scene_.kinds[index];
    const double boot = future_.boots[kind.pool];
    int room = allowance(kind, course_.size);
    double from = earliest_request(index, wish);
    if (room > 0 && course_.patience > 0 && wish.backlog < course_.patience * boot * cpus_ &&
        kind.tier != Tier::kAtHand) {
      room = 0;
    }
    if (room <= 0 && in_pool_[kind.pool] < scene_.sources[kind.pool].max &&
        !(shape.has_free_pool && kind.tier == Tier::kPaid)) {
      is_served = is_served ? *is_served : serves(wish, now);
      room = *is_served ? 0 : 1;
    }
    for (auto widening = widenings_.begin(); room <= 0 && widening != widenings_.end(); ++widening) {
      room = allowance(kind, widening->size);
      from = std::max(from, widening->at);
    }
    if (room > 0 && now + kInstant < from + boot) {
      retry_at = std::min(retry_at, from + boot);
    } else if (room > 0 && (!best || rank(index, wish) < rank(*best, wish))) {
      best = index;
      best_room = room;
    }
  }
  if (!best) {
    return std::nullopt;
  }
  const Scene::Kind& kind = scene_.kinds[*best];
  const bool is_planned = wish.foreseen_at == 0 &&
                          (widenings_.empty() || allowance(kind, course_.size) > 0 || is_served == false);
  const std::int64_t wanted = std::max<std::int64_t>(1, wish.ready_tasks / kind.size.slots_for(shape.needs));
  const int workers =
      static_cast<int>(std::min<std::int64_t>({wanted, best_room, std::max(1, workers_ / Scene::kGrain)}));
  const std::uint32_t unit = add(*best, workers, std::max(0.0, now - future_.boots[kind.pool]));
  units_[unit].is_planned = is_planned;
  return unit;
}

double ImaginedFleet::renew(std::uint32_t index, std::int64_t lives, double used) {
  Unit& unit = units_[index];
  const PoolIndex pool = scene_.kinds[unit.kind].pool;
  const Scene::Source& source = scene_.sources[pool];
  const double boot = future_.boots[pool];
  // In a full pool a successor can be asked for only when its place is free.
  const double each = used + (in_pool_[pool] < source.max ? 0 : boot);
  const double billed =
      std::ceil((used + (source.bills_boot ? boot : 0)) / source.billing_unit) * source.billing_unit;
  const auto count = static_cast<double>(lives);
  unit.billed_between += count * (std::max(billed, source.least_billed) - each);
  unit.ends_at += count * each;
  return count * each;
}

void ImaginedFleet::widen(double cpus, double now) {
  const int size = static_cast<int>(std::min<double>(
      std::ceil((cpus - scene_.cpus_at_hand) / scene_.cpus_of_worker), scene_.most_free + scene_.most_paid));
  if (size > (widenings_.empty() ? course_.size : widenings_.back().size)) {
    widenings_.push_back({size, now});
  }
}

double ImaginedFleet::most_cpus() const {
  const int size = widenings_.empty() ? course_.size : widenings_.back().size;
  return std::max(cpus_, scene_.cpus_at_hand + size * scene_.cpus_of_worker);
}

}  // namespace limber::policy
