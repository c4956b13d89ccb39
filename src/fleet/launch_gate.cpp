#include "fleet/launch_gate.hpp"

#include <algorithm>
#include <limits>

namespace limber::fleet {
namespace {

constexpr Duration kFirstPause = 500ms;
constexpr Duration kLongestPause = 5min;
constexpr int kMostDoublings = 10;
constexpr int kFailuresToTrip = 3;

}  // namespace

int LaunchGate::allowance(Time now, int booting) const {
  if (now < paused_until_) {
    return 0;
  }
  const int by_rate = rate_ ? rate_->launches - recent_launches(now) : std::numeric_limits<int>::max();
  return is_tripped() ? std::min(by_rate, booting == 0 ? 1 : 0) : by_rate;
}

Time LaunchGate::opens_at(Time now) const {
  Time opens = paused_until_;
  if (rate_ && recent_launches(now) == rate_->launches) {
    opens = std::max(opens, launches_.front() + rate_->per);
  }
  return opens > now ? opens : kNever;
}

void LaunchGate::on_launch(Time now) {
  if (!rate_) {
    return;
  }
  launches_.push_back(now);
  if (std::ssize(launches_) > rate_->launches) {
    launches_.pop_front();
  }
}

bool LaunchGate::on_failure(Time now, const std::string& why) {
  // Launches that were made together and fail together are one failure.
  if (now >= paused_until_) {
    paused_until_ = now + std::min(kFirstPause * (1 << std::min(failures_, kMostDoublings)), kLongestPause);
    ++failures_;
  }
  const bool is_news = problem_ != why;
  problem_ = why;
  return is_news;
}

void LaunchGate::on_success() {
  failures_ = 0;
  problem_.clear();
}

bool LaunchGate::is_tripped() const {
  return failures_ >= kFailuresToTrip;
}

int LaunchGate::recent_launches(Time now) const {
  return static_cast<int>(launches_.end() - std::ranges::upper_bound(launches_, now - rate_.value().per));
}

}  // namespace limber::fleet
