#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/priorities.hpp"
#include "model/records.hpp"

namespace limber::scheduling {

enum class TaskState : std::uint8_t {
  /// A task of a graph that has not arrived.
  kAbsent,
  /// For its own task in the `after_each` step, or its parents in the graph.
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

/// What sets a task apart from the rest of its step when it is placed.
struct Wants {
  /// It has lost workers, and may be what kills them. No two such tasks share one, so the guilty one stands
  /// out.
  bool is_suspect = false;
  Bytes memory = 0;
  /// It has run until its worker ended, so it may be too long for workers that the others would fit on.
  bool was_cut_off = false;

  auto operator<=>(const Wants&) const = default;
};

/// The states of one step's tasks, at one byte each, and the order in which the ready ones start.
class TaskTable {
 public:
  struct Entry {
    /// 0 while all have the same, so that a change of that moves none.
    std::int64_t priority = 0;
    Position position = 0;

    /// It starts later.
    bool operator<(const Entry& other) const {
      return priority != other.priority ? priority < other.priority : position > other.position;
    }
  };

  /// Ready tasks that want the same.
  struct Queue {
    std::int64_t size = 0;
    /// A heap, with the first to start on top. Further down it may hold tasks that have since left, and it
    /// lacks those that the table's cursor has yet to reach.
    std::vector<Entry> heap;

    /// Only if it is not empty.
    Position first() const { return heap.front().position; }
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

  /// The hardest to place first. Some may be empty.
  const std::map<Wants, Queue, std::greater<>>& queues() const { return queues_; }
  /// Up to `most` tasks from the front of a queue, in no exact order.
  std::vector<Position> near_front(Wants wants, std::size_t most) const;
  Wants wants_of(Position position) const;

  std::int64_t priority(Position position) const {
    return priorities_.tasks.empty() ? priorities_.all : priorities_.tasks[position];
  }
  /// Of the ready tasks; nothing if there is none.
  std::optional<std::int64_t> highest_priority() const;
  /// Priorities by task are ignored unless there is one for each.
  void prioritise(const Priorities::OfStep& priorities);

  Setbacks setbacks(Position position) const;
  // These two only for a task that is assigned.
  void set_setbacks(Position position, const Setbacks& setbacks);
  void note_cut_off(Position position) { cut_off_.insert(position); }

 private:
  bool is_in_queue(Position position, Wants wants) const;
  Entry entry_of(Position position) const;
  void enqueue(Queue& queue, Position position) const;
  void renew_front(Queue& queue, Wants wants);

  Listing listing_;
  Wants usual_;
  std::set<Position> cut_off_;
  std::vector<TaskState> states_;
  std::array<std::int64_t, 7> counts_{};
  std::map<Wants, Queue, std::greater<>> queues_;
  Priorities::OfStep priorities_;
  /// Ready tasks from here on, with the usual wants, need no entry in their heap.
  Position cursor_ = 0;
  Position first_unsettled_ = 0;
  /// Positions in the order of their serials; made on first use.
  std::vector<Position> by_serial_;
};

}  // namespace limber::scheduling
