#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <queue>
#include <vector>

#include "model/units.hpp"

namespace limber::sim {

/// Virtual time, and what is to happen in it. Actions of one instant happen in the order they were added.
class Agenda {
 public:
  using Action = std::function<void()>;

  Time now() const { return now_; }
  /// kNever if there is none.
  Time next() const;

  void at(Time when, Action action);
  void after(Duration delay, Action action) { at(now_ + delay, std::move(action)); }

  void run_next();
  /// No action may be due before then.
  void advance_to(Time when) { now_ = std::max(now_, when); }

 private:
  struct Entry {
    Time when;
    std::uint64_t order = 0;
    std::size_t slot = 0;

    auto operator<=>(const Entry&) const = default;
  };

  Time now_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> later_;
  std::uint64_t added_ = 0;
  std::vector<Action> slots_;
  std::vector<std::size_t> free_slots_;
  /// Most actions are for the present instant, and need no sorting.
  std::deque<Action> at_once_;
};

}  // namespace limber::sim
