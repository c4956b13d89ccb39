#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <vector>

#include "model/records.hpp"

namespace limber::scheduling {

enum class TaskState : std::uint8_t {
  /// For its own task in the `after_each` step.
  kBlocked,
  kReady,
  /// Running, or prefetched.
  kAssigned,
  kDone,
  kFailed,
  kSkipped,
};

inline bool is_settled(TaskState state) {
  return state >= TaskState::kDone;
}

/// The states of one step's tasks, at one byte each, and the order in which the ready ones start.
class TaskTable {
 public:
  /// Ready tasks that reserve the same memory.
  struct Queue {
    std::int64_t size = 0;
    /// Those that the table's cursor will not find. May hold tasks that have since left the queue.
    std::priority_queue<Position, std::vector<Position>, std::greater<>> passed;
  };

  /// Tasks without a result begin as `initial`. None reserves more than `most_memory`.
  TaskTable(Listing listing, Bytes memory, Bytes most_memory, TaskState initial);

  std::size_t size() const { return states_.size(); }
  const SharedItems& items() const { return listing_.items; }
  Serial serial_at(Position position) const { return listing_.serial_at(position); }
  std::optional<Position> position_of(Serial serial);

  TaskState state(Position position) const { return states_[position]; }
  void set_state(Position position, TaskState state);
  std::int64_t count(TaskState state) const { return counts_.at(static_cast<std::size_t>(state)); }
  std::int64_t unsettled() const;
  /// size() if there is none.
  Position first_unsettled() const { return first_unsettled_; }

  /// By the memory that their tasks reserve, most first. Some may be empty.
  const std::map<Bytes, Queue, std::greater<>>& queues() const { return queues_; }
  /// Assigns the earliest task of a queue that is not empty.
  Position take(Bytes memory);

  Setbacks setbacks(Position position) const;
  /// Only for a task that is assigned.
  void set_setbacks(Position position, const Setbacks& setbacks);

 private:
  Bytes memory_of(Position position) const;

  Listing listing_;
  Bytes memory_;
  std::vector<TaskState> states_;
  std::array<std::int64_t, 6> counts_{};
  std::map<Bytes, Queue, std::greater<>> queues_;
  /// Ready tasks from here on, with the step's own memory, need no entry in their queue.
  Position cursor_ = 0;
  Position first_unsettled_ = 0;
  /// Positions in the order of their serials; made on first use.
  std::vector<Position> by_serial_;
};

}  // namespace limber::scheduling
