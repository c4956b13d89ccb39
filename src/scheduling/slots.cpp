#include "scheduling/slots.hpp"

#include <algorithm>

namespace limber::scheduling {

void Slots::add(WorkerId worker, PoolIndex pool, Resources size, Time now) {
  workers_.try_emplace(worker, WorkerSlots{.pool = pool, .size = size, .free = size, .idle_since = now});
}

void Slots::set_open(WorkerId worker, bool is_open) {
  if (const auto found = workers_.find(worker); found != workers_.end()) {
    unlist(worker, found->second);
    found->second.is_open = is_open;
    list(worker, found->second);
  }
}

void Slots::remove(WorkerId worker) {
  set_open(worker, false);
  workers_.erase(worker);
}

std::optional<WorkerId> Slots::fullest_that_holds(Resources task, bool is_suspect,
                                                  const std::vector<PoolIndex>& pools) const {
  for (const PoolIndex pool : pools) {
    const auto& listed = with_room_[pool];
    for (auto entry = listed.lower_bound({task.cpus, WorkerId{}}); entry != listed.end(); ++entry) {
      if (const WorkerSlots& slots = workers_.at(entry->second);
          slots.free.holds(task) && !(is_suspect && slots.has_suspect)) {
        return entry->second;
      }
    }
  }
  return std::nullopt;
}

const Lane* Slots::lane(WorkerId worker, AttemptId lane) const {
  const auto slots = workers_.find(worker);
  if (slots == workers_.end()) {
    return nullptr;
  }
  const auto found = slots->second.lanes.find(lane);
  return found == slots->second.lanes.end() ? nullptr : &found->second;
}

bool Slots::push(const Assignment& assignment, Time now) {
  WorkerSlots& slots = workers_.at(assignment.worker);
  const auto [entry, is_new] = slots.lanes.try_emplace(assignment.attempt.lane, Lane{.started = now});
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
  WorkerSlots& slots = workers_.at(assignment.worker);
  Lane& lane = slots.lanes.at(assignment.attempt.lane);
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
  slots.lanes.erase(assignment.attempt.lane);
  unlist(assignment.worker, slots);
  slots.free += assignment.attempt.reserved;
  list(assignment.worker, slots);
  slots.idle_since = now;
  return true;
}

void Slots::list(WorkerId worker, const WorkerSlots& slots) {
  if (slots.is_open && slots.free.cpus > 0) {
    with_room_[slots.pool].emplace(slots.free.cpus, worker);
    ++workers_with_room_;
  }
}

void Slots::unlist(WorkerId worker, const WorkerSlots& slots) {
  workers_with_room_ -= with_room_[slots.pool].erase({slots.free.cpus, worker});
}

}  // namespace limber::scheduling
