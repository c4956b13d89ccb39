#include "fleet/launch_gate.hpp"

#include <algorithm>
#include <limits>

namespace limber::fleet {
namespace {

constexpr Duration kFirstPause = 500ms;
constexpr Duration kLongestPause = 5min;
constexpr int kMostDoublings = 10;
constexpr int kFailuresToTrip = 3;
/// A provider may word each refusal differently.
constexpr std::size_t kMostProblemsTold = 5;

}  // namespace

int LaunchGate::allowance(Time now, int booting) const {
  if (now < paused_until_) {
    return 0;
  }
  const int by_rate = rate_ ? rate_->launches - recent_launches(now) : std::numeric_limits<int>::max();
  return std::min(by_rate, prospect(now, booting));
}

int LaunchGate::prospect(Time now, int booting) const {
  const bool may_try = booting == 0 && now >= paused_until_;
  const int by_breaker = is_tripped() ? static_cast<int>(may_try) : std::numeric_limits<int>::max();
  int by_capacity = 0;
  for (const Shortage& type : capacity_) {
    by_capacity = std::max(by_capacity, type.allowance(now));
  }
  return std::min({by_breaker, by_capacity, ceiling_.allowance(now)});
}

Time LaunchGate::opens_at(Time now) const {
  Time opens = paused_until_;
  if (rate_ && recent_launches(now) == rate_->launches) {
    opens = std::max(opens, launches_.front() + rate_->per);
  }
  opens = std::min(opens > now ? opens : kNever, ceiling_.opens_at(now));
  for (const Shortage& type : capacity_) {
    opens = std::min(opens, type.opens_at(now));
  }
  return opens;
}

void LaunchGate::on_launch(std::size_t type, Time now) {
  ceiling_.on_launch(now);
  capacity_[type].on_launch(now);
  count_launch(now);
}

void LaunchGate::count_launch(Time when) {
  if (!rate_) {
    return;
  }
  launches_.insert(std::ranges::upper_bound(launches_, when), when);
  if (std::ssize(launches_) > rate_->launches) {
    launches_.pop_front();
  }
}

void LaunchGate::on_accepted(std::size_t type) {
  was_refused_ = false;
  ceiling_.on_accepted();
  capacity_[type].on_accepted();
}

void LaunchGate::on_refused(std::size_t type, const launch::Refused& refusal, Time now) {
  switch (refusal.kind) {
    case launch::Refused::Kind::kCeiling:
      ceiling_.on_refused(now, refusal.why);
      break;
    case launch::Refused::Kind::kNoCapacity:
      capacity_[type].on_refused(now, refusal.why);
      // This says nothing of a ceiling, so another type may try it at once.
      ceiling_.on_place_freed();
      break;
    case launch::Refused::Kind::kFault:
      was_refused_ = true;
      on_failure(now, refusal.why);
      break;
  }
}

void LaunchGate::on_failure(Time now, const std::string& why) {
  // Launches that were made together and fail together are one failure.
  if (now >= paused_until_) {
    paused_until_ = now + std::min(kFirstPause * (1 << std::min(failures_, kMostDoublings)), kLongestPause);
    ++failures_;
  }
  fault_ = why;
}

void LaunchGate::on_ready() {
  failures_ = 0;
  if (!fault_.empty()) {
    fault_.clear();
    told_.clear();
  }
  // A ceiling may be on the queue, which the worker has now left.
  ceiling_.on_place_freed();
}

void LaunchGate::on_gone(std::size_t type) {
  ceiling_.on_place_freed();
  capacity_[type].on_place_freed();
}

bool LaunchGate::is_tripped() const {
  return failures_ >= kFailuresToTrip;
}

bool LaunchGate::expects_refusal(std::size_t type) const {
  return was_refused_ || ceiling_.lasts() || capacity_[type].lasts();
}

const std::string& LaunchGate::problem() const {
  if (!fault_.empty()) {
    return fault_;
  }
  const auto short_type = std::ranges::find_if(capacity_, &Shortage::lasts);
  return short_type != capacity_.end() ? short_type->why() : ceiling_.why();
}

bool LaunchGate::is_news(const std::string& problem) {
  return told_.size() < kMostProblemsTold && told_.insert(problem).second;
}

int LaunchGate::recent_launches(Time now) const {
  return static_cast<int>(launches_.end() - std::ranges::upper_bound(launches_, now - rate_.value().per));
}

}  // namespace limber::fleet
