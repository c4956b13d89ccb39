#include "policy/imagined_fleet.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/log_normal.hpp"

namespace limber::policy {

ImaginedFleet::ImaginedFleet(const Scene& scene, const Future& future, const Course& course)
    : scene_(scene),
      future_(future),
      course_(course),
      in_pool_(scene.sources.size()),
      launched_(scene.sources.size()) {
  for (const Scene::Source& source : scene.sources) {
    vacancies_.push_back({{.places = source.max}});
  }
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
      unit.kept_to = unit.ready + kLeastStay * source.boot;
    } else if (!crew.is_busy && course_.opening && !crew.is_held) {
      unit.is_surplus = true;
      unit.ends_at = std::min(unit.ends_at, unit.paid_to);
    }
    enter(unit);
    size += crew.is_outgoing && !unit.is_surplus ? unit.workers : 0;
  }
}

void ImaginedFleet::enter(Unit unit) {
  const Scene::Kind& kind = scene_.kinds[unit.kind];
  unit.free = kind.size * unit.workers;
  unit.idle_since = unit.ready;
  unit.is_listed = true;
  in_pool_[kind.pool] += unit.workers;
  std::deque<Vacancy>& vacancies = vacancies_[kind.pool];
  for (int lacking = unit.workers; lacking > 0 && !vacancies.empty();) {
    const int taken = std::min(lacking, vacancies.front().places);
    lacking -= taken;
    if ((vacancies.front().places -= taken) == 0) {
      vacancies.pop_front();
    }
  }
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
  std::deque<Vacancy>& vacancies = vacancies_[kind.pool];
  vacancies.insert(std::ranges::upper_bound(vacancies, when, {}, &Vacancy::at), {when, unit.workers});
  workers_ -= unit.workers;
  if (!unit.is_surplus) {
    in_tier_.at(place_of(kind.tier)) -= unit.workers;
    cpus_ -= kind.size.cpus * unit.workers * kind.speed;
  }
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

/// Makes room for another kind, or for a worker with more time left.
bool ImaginedFleet::dismiss_useless(const Wish& wish, double now) {
  const Scene::Shape& shape = scene_.shapes[wish.shape];
  for (const std::uint32_t index : listed_) {
    Unit& unit = units_[index];
    const bool may_go = !unit.is_held || unit.ends_at < now + wish.length;
    if (!unit.is_gone && may_go && unit.tasks == 0 && unit.ready <= now && !shape.offers.empty() &&
        scene_.sources[scene_.kinds[unit.kind].pool].max > 0) {
      dismiss(unit, std::min(leaves_at(unit), now));
      return true;
    }
  }
  return false;
}

}  // namespace limber::policy
