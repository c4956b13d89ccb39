#pragma once

#include <deque>
#include <vector>

#include "model/units.hpp"

namespace limber::fleet {

/// What is known of one pool's time from request to ready: the site's guess, until boots have been seen.
class BootTimes {
 public:
  explicit BootTimes(Duration stated = {});

  /// Of earlier runs, the latest last. They give way to those of this run.
  void recall(const std::vector<Duration>& earlier);
  void on_boot(Duration time);

  Duration mean() const { return mean_; }
  Duration deviation() const { return deviation_; }
  /// The stated time, if none that is remembered was longer.
  Duration longest() const { return longest_; }
  /// The latest of this run.
  std::vector<Duration> seen() const { return {seen_.begin(), seen_.end()}; }

 private:
  void summarise();

  Duration stated_;
  std::deque<Duration> recalled_;
  std::deque<Duration> seen_;
  Duration mean_{};
  Duration deviation_{};
  Duration longest_{};
};

}  // namespace limber::fleet
