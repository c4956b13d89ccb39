#pragma once

#include <optional>
#include <vector>

#include "policy/imagined_fleet.hpp"

namespace limber::policy {

/// Stands in, within a play, for the look-aheads that would follow: once a doubtful step has shown its
/// length, it lets the fleet grow if the deadline needs that.
class Recourse {
 public:
  Recourse(const Scene& scene, const Future& future, const Course& course);

  bool knows(std::uint32_t step) const { return steps_[step].is_known; }

  void on_taken(std::uint32_t step, double cpu_seconds) { steps_[step].work -= cpu_seconds; }
  /// Negative `cpus` when the tasks end.
  void on_busy(int cpus, double until) {
    busy_cpus_ += cpus;
    busy_until_ += cpus * until;
  }
  /// For a step's first task, of that age and length: when it gives its length away.
  std::optional<double> watch(std::uint32_t step, double now, double age, double length);
  /// Asks for the cpus that start all known work early enough for the chains behind it.
  void on_shown(std::uint32_t shown, double now, ImaginedFleet& fleet);

 private:
  struct StepState {
    double work = 0;
    bool is_known = false;
    bool is_watched = false;
  };

  const Scene& scene_;
  const Future& future_;
  std::vector<StepState> steps_;
  /// Of running tasks: their cpus, and the sum over those of when each is free.
  double busy_cpus_ = 0;
  double busy_until_ = 0;
};

}  // namespace limber::policy
