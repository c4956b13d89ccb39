#pragma once

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "model/messages.hpp"
#include "model/notices.hpp"
#include "model/site.hpp"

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
  /// Its worker's.
  int speed_thousandths = 1000;

  const Assignment& running() const { return assigned.front(); }
};

struct WorkerSlots {
  PoolIndex pool = 0;
  Resources size;
  Resources free;
  int speed_thousandths = 1000;
  /// When it stops its tasks, for its walltime or because its machine is taken back.
  Time ends_at = kNever;
  Time joined;
  /// From then to the end that it first announced.
  Duration life = Duration::max();
  /// Connected, and not being released.
  bool is_open = false;
  /// The policy wants it given no new task.
  bool is_resting = false;
  bool has_suspect = false;
  Time idle_since;
  std::map<AttemptId, Lane> lanes;

  /// At speed 1, of a task that took this long here.
  Duration length_of(Duration time) const { return time * speed_thousandths / 1000; }
};

/// What a task asks of a worker.
struct Need {
  Resources resources;
  bool is_suspect = false;
  /// At speed 1.
  Duration length{};
};

/// What runs on each worker, and where there is room.
class Slots {
 public:
  explicit Slots(std::size_t pool_count) : pools_(pool_count) {}
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  Slots(Slots&&) = default;
  Slots& operator=(Slots&&) = default;
  ~Slots() = default;

  /// Does nothing for a worker that it has.
  void add(WorkerId worker, PoolIndex pool, const MachineType& type, Time now);
  // These do nothing for a worker that it lacks.
  void set_open(WorkerId worker, bool is_open);
  void set_resting(WorkerId worker, bool is_resting);
  void set_end(WorkerId worker, Time ends_at);
  /// Only without lanes.
  void remove(WorkerId worker);

  const std::map<WorkerId, WorkerSlots>& workers() const { return workers_; }
  const WorkerSlots& at(WorkerId worker) const { return *by_id_.at(number(worker)); }
  const WorkerSlots* find(WorkerId worker) const {
    return number(worker) < by_id_.size() ? by_id_[number(worker)] : nullptr;
  }
  int workers_in(PoolIndex pool) const { return pools_[pool].workers; }
  bool has_room() const { return workers_with_room_ > 0; }
  /// In the first of `pools` that has one. Filling the fullest lets the others empty and be released. Of
  /// those with as many free cpus: the fastest, the least free memory, the first to end, the oldest.
  std::optional<WorkerId> fullest_that_holds(const Need& need, const std::vector<PoolIndex>& pools,
                                             Time now) const;
  /// Of the pool's workers with room for the task, whatever its length.
  std::optional<WorkerId> last_to_end(const Need& need, PoolIndex pool) const;

  const Lane* lane(WorkerId worker, AttemptId lane) const;
  /// Returns whether that opened a lane.
  bool push(const Assignment& assignment, Time now);
  /// Returns whether that closed its lane.
  bool erase(const Assignment& assignment, Time now);

 private:
  /// What a worker that takes tasks has free. The order lets a search leap over all that lack the same thing.
  struct Room {
    int cpus = 0;
    int minus_speed = std::numeric_limits<int>::min();
    Bytes memory = 0;
    Time ends_at = Time::min();
    WorkerId worker{};

    bool operator<(const Room& other) const {
      return std::tie(cpus, minus_speed, memory, ends_at, worker) <
             std::tie(other.cpus, other.minus_speed, other.memory, other.ends_at, other.worker);
    }
  };

  struct PoolSlots {
    int workers = 0;
    std::set<Room> rooms;
  };

  static std::optional<Room> room_on(WorkerId worker, const WorkerSlots& slots);
  template <typename Change>
  void change(WorkerId worker, Change apply);
  void list(WorkerId worker, const WorkerSlots& slots);
  void unlist(WorkerId worker, const WorkerSlots& slots);

  std::map<WorkerId, WorkerSlots> workers_;
  /// Into `workers_`, for speed; null for a worker that it lacks.
  std::vector<WorkerSlots*> by_id_;
  std::vector<PoolSlots> pools_;
  std::size_t workers_with_room_ = 0;
};

}  // namespace limber::scheduling
