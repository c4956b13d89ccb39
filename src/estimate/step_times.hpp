#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "estimate/belief.hpp"
#include "model/experience.hpp"
#include "model/records.hpp"

namespace limber::estimate {

/// What is known of how long one step's tasks take. Every duration is that on a worker of speed 1.
///
/// Tasks differ by a weight: from each item's time in the earlier run, or else from the size of its input,
/// once finished tasks show that size matters.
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
  /// Of one task that is ready, and never less than it has already been seen to run.
  std::optional<Duration> expected(Position position) const;
  /// How many tasks it had in the earlier run.
  std::optional<std::int64_t> earlier_tasks() const;
  /// What this run has seen.
  StepExperience experience() const;

  /// `drift` is how much slower than the earlier run this one has been in other steps.
  std::optional<Belief> belief(std::vector<Age> running, double drift) const;
  bool has_weights() const { return slope_ > 0; }
  /// The input of a task that is not ready may not exist yet, so its size is not looked at.
  double weight(Position position, bool is_ready) const;
  /// The deviation of the logarithms of the weights.
  double weight_spread() const;
  /// Of a task that is ready, or 0.
  double input_size(Position position) const;
  /// How long the task ran before it was cut off, or 0.
  double known_to_outlast(Position position) const;
  std::int64_t tasks_done() const { return static_cast<std::int64_t>(done_.tasks); }
  /// Its finished tasks, each weighted by the seconds that it took in the earlier run.
  Evidence against_earlier_run() const;

 private:
  bool match_items(const Items& items);
  void fit_sizes();
  void keep_sample(Position position, Duration length);

  StepExperience earlier_;
  double earlier_mean_ = 0;
  std::optional<Belief> prior_;
  SharedItems items_;

  /// By position, or empty: the earlier time over their mean, or the input's size.
  std::vector<float> features_;
  bool features_are_sizes_ = false;
  /// A weight is `offset_ + slope_ * feature`.
  double offset_ = 1;
  double slope_ = 0;

  /// With features for weights.
  Evidence done_;
  /// The level of the latest tasks.
  double recent_ = 0;
  /// What belief() gives when nothing runs; renewed as the count of finished tasks grows by a share.
  std::optional<double> level_;
  double renew_at_ = 0;
  std::map<Position, Duration> cut_off_;

  /// Every `stride_`-th task that was done.
  std::vector<std::pair<Position, Duration>> sample_;
  std::int64_t stride_ = 1;
};

}  // namespace limber::estimate
