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

  if (before == TaskState::kReady) {
    --queues_[wants_of(position)].size;
  }
  if (state == TaskState::kReady) {
    const Wants wants = wants_of(position);
    Queue& queue = queues_[wants];
    ++queue.size;
    if (wants != usual_ || position < cursor_) {
      queue.passed.push(position);
    }
  }
  if (is_settled(state)) {
    listing_.setbacks.erase(position);
    while (first_unsettled_ < size() && is_settled(states_[first_unsettled_])) {
      ++first_unsettled_;
    }
  }
}

std::int64_t TaskTable::unsettled() const {
  return count(TaskState::kBlocked) + count(TaskState::kReady) + count(TaskState::kAssigned);
}

Position TaskTable::take(Wants wants) {
  auto& passed = queues_.at(wants).passed;
  while (true) {
    Position candidate = cursor_;
    if (passed.empty()) {
      ++cursor_;
    } else {
      candidate = passed.top();
      passed.pop();
    }
    if (state(candidate) == TaskState::kReady && wants_of(candidate) == wants) {
      set_state(candidate, TaskState::kAssigned);
      return candidate;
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
          .memory = std::max(usual_.memory, past.raised_memory)};
}

}  // namespace limber::scheduling
