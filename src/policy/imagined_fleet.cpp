#include "policy/imagined_fleet.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/log_normal.hpp"

namespace limber::policy {
namespace {

using Tier = Scene::Tier;

/// Lengths that differ by less are the same.
constexpr double kInstant = 1e-6;

std::size_t place_of(Tier tier) {
  return static_cast<std::size_t>(tier);
}

/// In boot times: how long it takes, after an opening, until a later look-ahead can do better.
constexpr double kNextChance = 0.7;

}  // namespace

ImaginedFleet::ImaginedFleet(const Scene& scene, const Future& future, const Course& course)
    : scene_(scene),
      future_(future),
      course_(course),
      in_pool_(scene.sources.size()),
      launched_(scene.sources.size()) {
  units_.reserve(2 * scene.crews.size() + Scene::kGrain);
  add_crews();
  add_opening();
}

void ImaginedFleet::add_crews() {
  // A worker and its successor count as one.
  int size = course_.size;
  for (std::uint32_t index = 0; index < scene_.crews.size(); ++index) {
    const Scene::Crew& crew = scene_.crews[index];
    const Scene::Kind& kind = scene_.kinds[crew.kind];
    const Scene::Source& source = scene_.sources[kind.pool];
    Unit unit;
    unit.kind = crew.kind;
    unit.workers = static_cast<int>(crew.workers.size());
    unit.crew = index;
    unit.ready = future_.ready_in[index];
    unit.paid_to = crew.paid_to + (source.bills_boot ? 0 : unit.ready);
    unit.ends_at = crew.booting_for ? unit.ready + source.walltime : crew.ends_at;
    unit.is_held = crew.is_held;
    unit.is_surplus = !crew.is_held && !crew.is_outgoing && 2 * allowance(kind, size) < unit.workers &&
                      in_tier_.at(place_of(kind.tier)) + in_tier_.at(place_of(Tier::kFree)) +
                              in_tier_.at(place_of(Tier::kAtHand)) >
                          0;
    if (unit.is_surplus) {
      unit.ends_at = std::min(unit.ends_at, unit.paid_to);
    } else if (!crew.is_busy && course_.is_eager) {
      unit.kept_to = kForever;
    } else if (!crew.is_busy && course_.opening && course_.opening->keeps[index]) {
      unit.kept_to = unit.ready + kNextChance * source.boot;
    } else if (!crew.is_busy && course_.opening && !crew.is_held) {
      unit.is_surplus = true;
      unit.ends_at = std::min(unit.ends_at, unit.paid_to);
    }
    enter(unit);
    size += crew.is_outgoing && !unit.is_surplus ? unit.workers : 0;
  }
}

void ImaginedFleet::add_opening() {
  std::vector<int> launches =
      course_.opening ? course_.opening->launches : std::vector<int>(scene_.kinds.size());
  const auto launch = [this](std::uint32_t kind, int count) {
    const PoolIndex pool = scene_.kinds[kind].pool;
    while (count > 0) {
      const int workers = std::clamp(workers_ / Scene::kGrain, 1, count);
      Unit& unit = units_[add(kind, workers, earliest_request(kind, {.foreseen_at = -kForever}))];
      unit.kept_to = course_.is_eager ? kForever : unit.ready + kNextChance * future_.boots[pool];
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

void ImaginedFleet::enter(Unit unit) {
  const Scene::Kind& kind = scene_.kinds[unit.kind];
  unit.free = kind.size * unit.workers;
  unit.idle_since = unit.ready;
  unit.is_listed = true;
  in_pool_[kind.pool] += unit.workers;
  if (!unit.is_surplus) {
    in_tier_.at(place_of(kind.tier)) += unit.workers;
    cpus_ += unit.free.cpus * kind.speed;
  }
  workers_ += unit.workers;
  peak_ = std::max(peak_, in_tier_.at(place_of(Tier::kFree)) + in_tier_.at(place_of(Tier::kPaid)));
  listed_.push_back(static_cast<std::uint32_t>(units_.size()));
  units_.push_back(unit);
}

void ImaginedFleet::dismiss(Unit& unit, double when) {
  const Scene::Kind& kind = scene_.kinds[unit.kind];
  unit.is_gone = true;
  unit.released = when;
  in_pool_[kind.pool] -= unit.workers;
  workers_ -= unit.workers;
  if (!unit.is_surplus) {
    in_tier_.at(place_of(kind.tier)) -= unit.workers;
    cpus_ -= kind.size.cpus * unit.workers * kind.speed;
  }
}

double ImaginedFleet::paid_until(const Unit& unit, double when) const {
  const double step = scene_.sources[scene_.kinds[unit.kind].pool].billing_unit;
  return unit.paid_to + std::ceil(std::max(0.0, when - unit.paid_to - kInstant) / step) * step;
}

/// Of a unit that has run nothing since `idle_since`, and will not.
double ImaginedFleet::leaves_at(const Unit& unit) const {
  const bool is_cancelled = !unit.first_batch && unit.crew && unit.kept_to == 0 && unit.ready > 0;
  return is_cancelled ? 0 : std::max(unit.idle_since, unit.kept_to);
}

std::int64_t ImaginedFleet::room_on(std::uint32_t index, Resources needs) const {
  const Unit& unit = units_[index];
  if (unit.workers == 1) {
    return unit.free.slots_for(needs);
  }
  const Resources size = scene_.kinds[unit.kind].size;
  return unit.free.cpus * size.slots_for(needs) / size.cpus;
}

Resources ImaginedFleet::occupy(std::uint32_t index, Resources needs, std::int64_t tasks) {
  Unit& unit = units_[index];
  Resources taken = needs * tasks;
  if (unit.workers > 1) {
    // With their share of the cpus that no such task can use.
    const Resources size = scene_.kinds[unit.kind].size;
    const std::int64_t slots = std::max<std::int64_t>(size.slots_for(needs), 1);
    taken = {.cpus = static_cast<int>((tasks * size.cpus + slots - 1) / slots)};
  }
  unit.free -= taken;
  unit.tasks += tasks;
  return taken;
}

void ImaginedFleet::note_start(std::uint32_t index, std::uint32_t batch, double now) {
  Unit& unit = units_[index];
  if (!unit.first_batch) {
    unit.first_batch = batch;
    unit.first_start = now;
    unit.kept_to = 0;
  }
  unit.last_start = now;
}

void ImaginedFleet::vacate(std::uint32_t index, Resources taken, std::int64_t tasks, double now) {
  Unit& unit = units_[index];
  unit.free += taken;
  unit.tasks -= tasks;
  unit.idle_since = now;
  if (!std::exchange(unit.is_listed, true)) {
    listed_.push_back(index);
  }
}

std::optional<std::uint32_t> ImaginedFleet::provide(const Wish& wish, double now, double& retry_at) {
  if (const auto found = fullest(wish, now)) {
    return found;
  }
  for (const std::uint32_t index : listed_) {
    retry_at = units_[index].ready > now + kInstant ? std::min(retry_at, units_[index].ready) : retry_at;
  }
  const auto opened = open(wish, now, retry_at);
  return opened || !dismiss_useless(wish, now) ? opened : open(wish, now, retry_at);
}

std::optional<std::uint32_t> ImaginedFleet::fullest(const Wish& wish, double now) {
  const Scene::Shape& shape = scene_.shapes[wish.shape];
  // The one that was fullest a moment ago has only filled further.
  if (filling_ && filling_->at == now && filling_->shape == wish.shape &&
      units_[filling_->unit].ends_at == kForever && room_on(filling_->unit, shape.needs) > 0) {
    return filling_->unit;
  }
  std::optional<std::uint32_t> best;
  std::tuple<bool, int, double> best_rank;
  std::erase_if(listed_, [&](std::uint32_t index) {
    Unit& unit = units_[index];
    const Scene::Kind& kind = scene_.kinds[unit.kind];
    if (unit.tasks == 0 && !unit.is_gone && (!unit.is_held || now >= unit.ends_at)) {
      // To wait longer costs more than to boot again.
      const double from = std::max(unit.idle_since, unit.kept_to);
      if (now >= unit.ends_at ||
          (now > from + future_.boots[kind.pool] + kInstant &&
           now > paid_until(unit, from) - estimate::seconds(kReleaseMargin) + future_.boots[kind.pool])) {
        dismiss(unit, std::min(leaves_at(unit), now));
      }
    }
    unit.is_listed = !unit.is_gone && unit.free.cpus > 0;
    if (!unit.is_listed || unit.ready > now + kInstant) {
      return !unit.is_listed;
    }
    const double life = scene_.sources[kind.pool].walltime;
    const double time =
        unit.is_surplus ? wish.length / kind.speed : std::min(wish.length / kind.speed, life * 0.9);
    if (const std::tuple own(kind.tier == Tier::kPaid, unit.free.cpus, -unit.idle_since);
        (!best || own < best_rank) && shape.fits[unit.kind] && now + time <= unit.ends_at &&
        room_on(index, shape.needs) > 0) {
      best = index;
      best_rank = own;
    }
    return false;
  });
  filling_ = best ? std::optional(Filling{*best, wish.shape, now}) : std::nullopt;
  return best;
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

/// Makes room for another kind, or for a worker with more time left.
bool ImaginedFleet::dismiss_useless(const Wish& wish, double now) {
  const Scene::Shape& shape = scene_.shapes[wish.shape];
  for (const std::uint32_t index : listed_) {
    Unit& unit = units_[index];
    if (!unit.is_gone && unit.tasks == 0 && unit.ready <= now && !shape.offers.empty() &&
        scene_.sources[scene_.kinds[unit.kind].pool].max > 0) {
      dismiss(unit, std::min(leaves_at(unit), now));
      return true;
    }
  }
  return false;
}

double ImaginedFleet::earliest_request(std::uint32_t kind, const Wish& wish) const {
  const PoolIndex pool = scene_.kinds[kind].pool;
  const Scene::Source& source = scene_.sources[pool];
  const int periods = source.launches > 0 ? launched_[pool] / source.launches : 0;
  const bool is_after_opening = course_.opening && wish.foreseen_at >= 0;
  return std::max({periods * source.period, wish.foreseen_at,
                   is_after_opening ? std::max(kNextChance * source.boot, course_.opening->news_in) : 0});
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

double ImaginedFleet::cost_seconds(const Unit& unit, double until) const {
  return unit.workers * (unit.billed_at_once + paid_until(unit, until) - unit.paid_to);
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
