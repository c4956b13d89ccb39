#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/messages.hpp"
#include "model/notices.hpp"

namespace limber::scheduling {

struct Assignment {
  WorkerId worker{};
  TaskRef task;
  Attempt attempt;
  /// See Wants.
  bool is_suspect = false;
};

/// One task's worth of a worker's resources; see Attempt::lane. All of its tasks are of one step.
struct Lane {
  /// Never empty. The first is running, and the rest are prefetched.
  std::vector<Assignment> assigned;
  /// Of the first.
  Time started;

  const Assignment& running() const { return assigned.front(); }
};

struct WorkerSlots {
  PoolIndex pool = 0;
  Resources size;
  Resources free;
  /// Whether it takes new tasks.
  bool is_open = false;
  bool has_suspect = false;
  Time idle_since;
  std::map<AttemptId, Lane> lanes;
};

/// What runs on each worker, and where there is room.
class Slots {
 public:
  explicit Slots(std::size_t pool_count) : with_room_(pool_count) {}

  /// Does nothing for a worker that it has.
  void add(WorkerId worker, PoolIndex pool, Resources size, Time now);
  void set_open(WorkerId worker, bool is_open);
  /// Only without lanes.
  void remove(WorkerId worker);

  const std::map<WorkerId, WorkerSlots>& workers() const { return workers_; }
  bool has_room() const { return workers_with_room_ > 0; }
  /// In the first of `pools` that has one. Filling the fullest lets the others empty and be released.
  std::optional<WorkerId> fullest_that_holds(Resources task, bool is_suspect,
                                             const std::vector<PoolIndex>& pools) const;

  const Lane* lane(WorkerId worker, AttemptId lane) const;
  /// Returns whether that opened a lane.
  bool push(const Assignment& assignment, Time now);
  /// Returns whether that closed its lane.
  bool erase(const Assignment& assignment, Time now);

 private:
  void list(WorkerId worker, const WorkerSlots& slots);
  void unlist(WorkerId worker, const WorkerSlots& slots);

  std::map<WorkerId, WorkerSlots> workers_;
  /// For each pool, its open workers that have a free cpu, by how many.
  std::vector<std::set<std::pair<int, WorkerId>>> with_room_;
  std::size_t workers_with_room_ = 0;
};

}  // namespace limber::scheduling
