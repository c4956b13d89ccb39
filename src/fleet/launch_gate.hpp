#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/shortage.hpp"
#include "model/machines.hpp"
#include "model/site.hpp"

namespace limber::fleet {

/// How fast one pool may be asked for workers: its `launch_rate`, back-off when launches come to nothing, and
/// the limits that its provider has shown. A `type` is a place in Pool::types.
class LaunchGate {
 public:
  LaunchGate(std::optional<LaunchRate> rate, std::size_t types) : rate_(rate), capacity_(types) {}

  /// How many launches it lets through now, given how many workers are booting.
  int allowance(Time now, int booting) const;
  /// The same, of a pool that is merely slow to ask: without the rate, and without short pauses.
  int prospect(Time now, int booting) const;
  bool offers(std::size_t type, Time now) const { return capacity_[type].allowance(now) > 0; }
  bool is_short_of(std::size_t type) const { return capacity_[type].lasts(); }
  /// When something that is shut opens by the mere passing of time; kNever if nothing waits for that.
  Time opens_at(Time now) const;

  void on_launch(std::size_t type, Time now);
  /// Against the rate only, as for a launch of an earlier coordinator.
  void count_launch(Time when);
  void on_accepted(std::size_t type);
  void on_refused(std::size_t type, const launch::Refused& refusal, Time now);
  /// The launch came to nothing.
  void on_failure(Time now, const std::string& why);
  void on_ready();
  void on_gone(std::size_t type);

  /// So many launches in a row have failed that only one at a time is tried.
  bool is_tripped() const;
  /// Whether its last launch was refused, or is likely to be.
  bool expects_refusal(std::size_t type) const;
  const std::string& problem() const;
  /// True once for each text, and only for the first few until a worker comes.
  bool is_news(const std::string& problem);

 private:
  int recent_launches(Time now) const;

  std::optional<LaunchRate> rate_;
  /// The latest, as many as the rate allows in one period.
  std::deque<Time> launches_;
  int failures_ = 0;
  Time paused_until_;
  std::string fault_;
  bool was_refused_ = false;
  Shortage ceiling_;
  std::vector<Shortage> capacity_;
  std::set<std::string> told_;
};

}  // namespace limber::fleet
