#pragma once

#include <functional>
#include <vector>

#include "wire/event_loop.hpp"

namespace limber::runtime {

/// Holds back an answer until the policy has thought about a new goal, so that whoever gave the goal hears
/// whether it can be met. Tasks never wait for this.
class PlanWatch {
 public:
  explicit PlanWatch(wire::EventLoop& loop);

  void on_new_goal();
  void on_search_started();
  void on_search_ended();

  /// At once if no goal is new, and at the latest two seconds after one.
  void once_planned(std::function<void()> then);
  void stop_waiting();

 private:
  enum class Stage { kSettled, kNewGoal, kSearching, kFound };

  void look_again();
  void look();

  wire::EventLoop& loop_;
  wire::Timer timer_;
  Stage stage_ = Stage::kSettled;
  /// Also for a goal that has since been replaced.
  bool is_search_out_ = false;
  Time look_at_;
  Time give_up_at_;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace limber::runtime
