#include "runtime/plan_watch.hpp"

#include <utility>

namespace limber::runtime {
namespace {

/// Time for the engine to ask the policy, which then starts a search or acts on one.
constexpr Duration kPolicyTurn = 25ms;
constexpr Duration kPlanPatience = 2s;

}  // namespace

PlanWatch::PlanWatch(wire::EventLoop& loop) : loop_(loop), timer_(loop, [this] { look(); }) {}

void PlanWatch::on_new_goal() {
  stage_ = Stage::kNewGoal;
  give_up_at_ = loop_.now() + kPlanPatience;
  look_again();
}

void PlanWatch::on_search_started() {
  is_search_out_ = true;
  stage_ = stage_ == Stage::kNewGoal ? Stage::kSearching : stage_;
}

void PlanWatch::on_search_ended() {
  is_search_out_ = false;
  if (stage_ == Stage::kNewGoal || stage_ == Stage::kSearching) {
    stage_ = stage_ == Stage::kSearching ? Stage::kFound : stage_;
    look_again();
  }
}

void PlanWatch::once_planned(std::function<void()> then) {
  stage_ == Stage::kSettled ? then() : waiting_.push_back(std::move(then));
}

void PlanWatch::stop_waiting() {
  stage_ = Stage::kSettled;
  for (const std::function<void()>& then : std::exchange(waiting_, {})) {
    then();
  }
}

void PlanWatch::look_again() {
  look_at_ = loop_.now() + kPolicyTurn;
  timer_.fire_by(look_at_);
}

void PlanWatch::look() {
  if (loop_.now() < look_at_) {
    timer_.fire_by(look_at_);
  } else if (stage_ != Stage::kFound && is_search_out_ && loop_.now() < give_up_at_) {
    look_again();
  } else {
    stop_waiting();
  }
}

}  // namespace limber::runtime
