#include "sim/agenda.hpp"

#include <utility>

namespace limber::sim {

Time Agenda::next() const {
  if (!at_once_.empty()) {
    return now_;
  }
  return later_.empty() ? kNever : later_.top().when;
}

void Agenda::at(Time when, Action action) {
  if (when <= now_) {
    at_once_.push_back(std::move(action));
    return;
  }
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  slots_[free_slots_.back()] = std::move(action);
  later_.push({when, ++added_, free_slots_.back()});
  free_slots_.pop_back();
}

void Agenda::run_next() {
  Action action;
  if (at_once_.empty() || (!later_.empty() && later_.top().when == now_)) {
    now_ = later_.top().when;
    action.swap(slots_[later_.top().slot]);
    free_slots_.push_back(later_.top().slot);
    later_.pop();
  } else {
    action.swap(at_once_.front());
    at_once_.pop_front();
  }
  action();
}

}  // namespace limber::sim
