#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/experience.hpp"
#include "model/records.hpp"

namespace limber::estimate {

/// What is known of how long one step's tasks take. Every duration is that on a worker of speed 1.
class StepTimes {
 public:
  StepTimes() = default;
  StepTimes(std::optional<Duration> estimate, StepExperience earlier);

  void on_listed(const Listing& listing);
  void on_done(Position position, Duration length);
  /// It ran this long, and then lost its worker.
  void on_cut_off(Position position, Duration length);

  /// The mean over its tasks; nothing with no estimate, no history and no finished task.
  std::optional<Duration> typical() const;
  /// Of one task, and never less than it has already been seen to run.
  std::optional<Duration> expected(Position position) const;
  /// How many tasks it had in the earlier run.
  std::optional<std::int64_t> earlier_tasks() const;
  /// What this run has seen.
  StepExperience experience() const;

 private:
  std::optional<Duration> estimate_;
  std::int64_t done_ = 0;
  Duration sum_{};
};

}  // namespace limber::estimate
