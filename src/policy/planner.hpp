#pragma once

#include <optional>
#include <vector>

#include "policy/merit.hpp"
#include "policy/rollout.hpp"

namespace limber::policy {

/// A course, and what it comes to in each future.
struct Trial {
  Course course;
  std::vector<Forecast> forecasts;
  double loss = 0;

  /// The value that this share of the futures stay at or under.
  double quantile(double Forecast::*what, double share) const;
  double mean(double Forecast::*what) const;
  double share_within(double seconds) const;
  int peak() const;
};

/// Tries courses against the same futures.
class Planner {
 public:
  explicit Planner(const Scene& scene);

  Trial attempt(const Course& course);
  /// The best course of at most that size.
  Trial search(int most);
  /// The best course near the one that is being followed.
  Trial adjust(Trial followed, int most);
  /// The course that is being followed gives way only to one clearly better.
  Trial better_of(Trial found, Trial followed, int most) const;
  /// With no goal, a few more workers that leave no task waiting are taken if they do about as well: tasks
  /// may be more alike than the futures have them, and a few left over would then take a whole round.
  Trial or_widest(Trial trial, int most);
  /// With all the workers that are of use, whatever they cost.
  Trial fastest();

  const Scene& scene() const { return scene_; }
  const std::vector<double>& urgencies() const { return urgencies_; }
  const std::vector<Future>& futures() const { return futures_; }
  std::int64_t effort() const { return rollout_.effort() + drawing_effort_; }

 private:
  void try_eagerness(Trial& best, int most);
  std::vector<Course> variations(const Course& course) const;

  const Scene& scene_;
  std::vector<double> urgencies_;
  std::vector<Future> futures_;
  std::int64_t drawing_effort_;
  Rollout rollout_;
  Merit merit_;
};

}  // namespace limber::policy
