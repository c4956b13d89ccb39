#include "scheduling/slots.hpp"

#include <algorithm>
#include <limits>

namespace limber::scheduling {
namespace {

constexpr WorkerId kLastWorker{std::numeric_limits<std::uint32_t>::max()};

}  // namespace

void Slots::add(WorkerId worker, PoolIndex pool, const MachineType& type, Time now) {
  const auto [entry, is_new] =
      workers_.try_emplace(worker, WorkerSlots{.pool = pool,
                                               .size = type.size,
                                               .free = type.size,
                                               .speed_thousandths = type.speed_thousandths,
                                               .joined = now,
                                               .idle_since = now});
  if (is_new) {
    by_id_.resize(std::max(by_id_.size(), std::size_t{number(worker)} + 1));
    by_id_[number(worker)] = &entry->second;
    ++pools_[pool].workers;
  }
}

template <typename Change>
void Slots::change(WorkerId worker, Change apply) {
  if (find(worker) != nullptr) {
    WorkerSlots& slots = *by_id_[number(worker)];
    unlist(worker, slots);
    apply(slots);
    list(worker, slots);
  }
}

void Slots::set_open(WorkerId worker, bool is_open) {
  change(worker, [&](WorkerSlots& slots) { slots.is_open = is_open; });
}

void Slots::set_resting(WorkerId worker, bool is_resting) {
  change(worker, [&](WorkerSlots& slots) { slots.is_resting = is_resting; });
}

void Slots::set_end(WorkerId worker, Time ends_at) {
  change(worker, [&](WorkerSlots& slots) {
    if (slots.ends_at == kNever && ends_at != kNever) {
      slots.life = ends_at - slots.joined;
    }
    slots.ends_at = ends_at;
  });
}

void Slots::remove(WorkerId worker) {
  if (const WorkerSlots* slots = find(worker)) {
    unlist(worker, *slots);
    --pools_[slots->pool].workers;
    by_id_[number(worker)] = nullptr;
    workers_.erase(worker);
  }
}

std::optional<WorkerId> Slots::fullest_that_holds(const Need& need, const std::vector<PoolIndex>& pools,
                                                  Time now) const {
  for (const PoolIndex pool : pools) {
    const std::set<Room>& rooms = pools_[pool].rooms;
    for (auto room = rooms.lower_bound({.cpus = need.resources.cpus}); room != rooms.end();) {
      const Time done = now + std::max(need.length * 1000 / -room->minus_speed, Duration{1});
      if (room->memory < need.resources.memory) {
        room = rooms.lower_bound({room->cpus, room->minus_speed, need.resources.memory});
      } else if (room->ends_at < done) {
        room = rooms.lower_bound({room->cpus, room->minus_speed, room->memory, done});
      } else if (need.is_suspect && at(room->worker).has_suspect) {
        ++room;
      } else {
        return room->worker;
      }
    }
  }
  return std::nullopt;
}

std::optional<WorkerId> Slots::last_to_end(const Need& need, PoolIndex pool) const {
  const std::set<Room>& rooms = pools_[pool].rooms;
  const Room* best = nullptr;
  for (auto room = rooms.lower_bound({.cpus = need.resources.cpus}); room != rooms.end();) {
    room = rooms.upper_bound({room->cpus, room->minus_speed, room->memory, kNever, kLastWorker});
    const Room& last = *std::prev(room);
    if (last.memory >= need.resources.memory && !(need.is_suspect && at(last.worker).has_suspect) &&
        (best == nullptr || last.ends_at > best->ends_at)) {
      best = &last;
    }
  }
  return best != nullptr ? std::optional(best->worker) : std::nullopt;
}

const Lane* Slots::lane(WorkerId worker, AttemptId lane) const {
  const WorkerSlots* slots = find(worker);
  if (slots == nullptr) {
    return nullptr;
  }
  const auto found = slots->lanes.find(lane);
  return found == slots->lanes.end() ? nullptr : &found->second;
}

bool Slots::push(const Assignment& assignment, Time now) {
  WorkerSlots& slots = *by_id_.at(number(assignment.worker));
  const auto [entry, is_new] = slots.lanes.try_emplace(
      assignment.attempt.lane, Lane{.started = now, .speed_thousandths = slots.speed_thousandths});
  entry->second.assigned.push_back(assignment);
  slots.has_suspect = slots.has_suspect || assignment.is_suspect;
  if (is_new) {
    unlist(assignment.worker, slots);
    slots.free -= assignment.attempt.reserved;
    list(assignment.worker, slots);
  }
  return is_new;
}

bool Slots::erase(const Assignment& assignment, Time now) {
  WorkerSlots& slots = *by_id_.at(number(assignment.worker));
  const auto entry = slots.lanes.find(assignment.attempt.lane);
  Lane& lane = entry->second;
  const auto found = std::ranges::find(lane.assigned, assignment.attempt.id,
                                       [](const Assignment& one) { return one.attempt.id; });
  if (found == lane.assigned.begin()) {
    lane.started = now;
  }
  slots.has_suspect = slots.has_suspect && !assignment.is_suspect;
  lane.assigned.erase(found);
  if (!lane.assigned.empty()) {
    return false;
  }
  slots.lanes.erase(entry);
  unlist(assignment.worker, slots);
  slots.free += assignment.attempt.reserved;
  list(assignment.worker, slots);
  slots.idle_since = now;
  return true;
}

std::optional<Slots::Room> Slots::room_on(WorkerId worker, const WorkerSlots& slots) {
  if (!slots.is_open || slots.is_resting || slots.free.cpus <= 0) {
    return std::nullopt;
  }
  return Room{slots.free.cpus, -slots.speed_thousandths, slots.free.memory, slots.ends_at, worker};
}

void Slots::list(WorkerId worker, const WorkerSlots& slots) {
  if (const auto room = room_on(worker, slots)) {
    pools_[slots.pool].rooms.insert(*room);
    ++workers_with_room_;
  }
}

void Slots::unlist(WorkerId worker, const WorkerSlots& slots) {
  if (const auto room = room_on(worker, slots)) {
    pools_[slots.pool].rooms.erase(*room);
    --workers_with_room_;
  }
}

}  // namespace limber::scheduling
