#include "scheduling/task_table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace limber::scheduling {
namespace {

constexpr int kLossesToSuspect = 2;

}  // namespace

TaskTable::TaskTable(Listing listing, Bytes memory, Bytes most_memory, TaskState initial)
    : listing_(std::move(listing)),
      usual_{.memory = memory},
      states_(listing_.items->size(), TaskState::kBlocked) {
  counts_.at(static_cast<std::size_t>(TaskState::kBlocked)) = std::ssize(states_);
  for (auto& [position, setbacks] : listing_.setbacks) {
    setbacks.raised_memory = std::min(setbacks.raised_memory, most_memory);
  }
  for (const Position position : std::exchange(listing_.done, {})) {
    set_state(position, TaskState::kDone);
  }
  for (const Position position : std::exchange(listing_.failed, {})) {
    set_state(position, TaskState::kFailed);
  }
  for (Position position = 0; position < size(); ++position) {
    if (state(position) == TaskState::kBlocked) {
      set_state(position, initial);
    }
  }
}

std::optional<Position> TaskTable::position_of(Serial serial) {
  if (listing_.serials.empty()) {
    return serial < size() ? std::optional(serial) : std::nullopt;
  }
  const auto serial_of = [this](Position position) { return serial_at(position); };
  if (by_serial_.empty()) {
    by_serial_.resize(size());
    std::iota(by_serial_.begin(), by_serial_.end(), Position{0});
    std::ranges::sort(by_serial_, {}, serial_of);
  }
  const auto found = std::ranges::lower_bound(by_serial_, serial, {}, serial_of);
  return found != by_serial_.end() && serial_at(*found) == serial ? std::optional(*found) : std::nullopt;
}

void TaskTable::set_state(Position position, TaskState state) {
  const TaskState before = std::exchange(states_[position], state);
  --counts_.at(static_cast<std::size_t>(before));
  ++counts_.at(static_cast<std::size_t>(state));

  if (before == TaskState::kReady || state == TaskState::kReady) {
    const Wants wants = wants_of(position);
    Queue& queue = queues_[wants];
    queue.size += (state == TaskState::kReady ? 1 : 0) - (before == TaskState::kReady ? 1 : 0);
    if (state == TaskState::kReady && (wants != usual_ || position < cursor_)) {
      enqueue(queue, position);
    }
    renew_front(queue, wants);
  }
  if (is_settled(state)) {
    listing_.setbacks.erase(position);
    cut_off_.erase(position);
    while (first_unsettled_ < size() && is_settled(states_[first_unsettled_])) {
      ++first_unsettled_;
    }
  }
}

std::int64_t TaskTable::unsettled() const {
  return count(TaskState::kAbsent) + count(TaskState::kBlocked) + count(TaskState::kReady) +
         count(TaskState::kAssigned);
}

std::vector<Position> TaskTable::near_front(Wants wants, std::size_t most) const {
  const std::vector<Entry>& heap = queues_.at(wants).heap;
  std::vector<Position> found;
  while (found.size() < std::min(most, heap.size())) {
    found.push_back(heap[found.size()].position);
  }
  for (Position next = cursor_; wants == usual_ && next < size() && found.size() < most; ++next) {
    found.push_back(next);
  }
  std::erase_if(found, [&](Position position) { return !is_in_queue(position, wants); });
  return found;
}

std::optional<std::int64_t> TaskTable::highest_priority() const {
  std::optional<std::int64_t> highest;
  for (const auto& [wants, queue] : queues_) {
    if (queue.size > 0) {
      highest = std::max(highest, std::optional(priority(queue.first())));
    }
  }
  return highest;
}

void TaskTable::prioritise(const Priorities::OfStep& priorities) {
  priorities_.all = priorities.all;
  if (priorities.tasks.size() == size()) {
    priorities_.tasks = priorities.tasks;
  } else if (priorities_.tasks.empty()) {
    return;
  } else {
    priorities_.tasks.clear();
  }
  cursor_ = static_cast<Position>(size());
  for (auto& [wants, queue] : queues_) {
    queue.heap.clear();
    for (Position position = first_unsettled_; std::ssize(queue.heap) < queue.size; ++position) {
      if (is_in_queue(position, wants)) {
        queue.heap.push_back(entry_of(position));
      }
    }
    std::ranges::make_heap(queue.heap, std::less{});
  }
}

bool TaskTable::is_in_queue(Position position, Wants wants) const {
  return state(position) == TaskState::kReady && wants_of(position) == wants;
}

TaskTable::Entry TaskTable::entry_of(Position position) const {
  return {priorities_.tasks.empty() ? 0 : priorities_.tasks[position], position};
}

void TaskTable::enqueue(Queue& queue, Position position) const {
  queue.heap.push_back(entry_of(position));
  std::ranges::push_heap(queue.heap, std::less{});
}

void TaskTable::renew_front(Queue& queue, Wants wants) {
  while (!queue.heap.empty() && !is_in_queue(queue.first(), wants)) {
    std::ranges::pop_heap(queue.heap, std::less{});
    queue.heap.pop_back();
  }
  for (; queue.heap.empty() && queue.size > 0; ++cursor_) {
    if (is_in_queue(cursor_, wants)) {
      enqueue(queue, cursor_);
    }
  }
}

Setbacks TaskTable::setbacks(Position position) const {
  const auto found = listing_.setbacks.find(position);
  return found == listing_.setbacks.end() ? Setbacks{} : found->second;
}

void TaskTable::set_setbacks(Position position, const Setbacks& setbacks) {
  listing_.setbacks[position] = setbacks;
}

Wants TaskTable::wants_of(Position position) const {
  const Setbacks past = setbacks(position);
  return {.is_suspect = past.workers_lost >= kLossesToSuspect,
          .memory = std::max(usual_.memory, past.raised_memory),
          .was_cut_off = cut_off_.contains(position)};
}

}  // namespace limber::scheduling
