#pragma once

#include <deque>
#include <optional>
#include <string>

#include "model/site.hpp"

namespace limber::fleet {

/// How fast one pool may be asked for workers: its `launch_rate`, and back-off when launches come to nothing.
class LaunchGate {
 public:
  explicit LaunchGate(std::optional<LaunchRate> rate) : rate_(rate) {}

  /// How many launches it lets through now, given how many workers are booting.
  int allowance(Time now, int booting) const;
  /// When a shut gate opens by the mere passing of time; kNever if it is not waiting for that.
  Time opens_at(Time now) const;

  void on_launch(Time now);
  /// Returns whether that is news.
  bool on_failure(Time now, const std::string& why);
  void on_success();

  /// So many launches in a row have failed that only one at a time is tried.
  bool is_tripped() const;
  const std::string& problem() const { return problem_; }

 private:
  int recent_launches(Time now) const;

  std::optional<LaunchRate> rate_;
  /// The latest, as many as the rate allows in one period.
  std::deque<Time> launches_;
  int failures_ = 0;
  Time paused_until_;
  std::string problem_;
};

}  // namespace limber::fleet
