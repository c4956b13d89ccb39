#pragma once

#include <cstdint>
#include <vector>

#include "policy/scene.hpp"

namespace limber::policy {

/// One way that the durations may turn out. Lengths are at speed 1.
struct Future {
  std::uint64_t salt = 0;
  /// By batch: of its one task, or the mean over its tasks.
  std::vector<double> lengths;
  /// By load: what is left of it.
  std::vector<double> remaining;
  /// By pool, and by crew while it boots.
  std::vector<double> boots;
  std::vector<double> ready_in;

  struct Step {
    /// The mean length, and the cpu-seconds, of the tasks that have not started.
    double length = 0;
    double work = 0;
    /// The longest chain that begins with one of them.
    double chain = 0;
    double spread = 0;
  };
  std::vector<Step> steps;
  /// The steps, those with the longest chain first.
  std::vector<std::uint32_t> by_chain;

  /// How the `turn`-th bundle of a batch differs from the mean, if `tasks` follow one another in it.
  double chance(std::uint32_t step, std::int64_t turn, double tasks) const;
};

/// Whether what this step's tasks will show could change the plan much.
bool is_doubtful(const Work::Step& step);

/// Equally likely, and spread evenly over what is uncertain. A task meets the same luck in each look-ahead,
/// so plans change when the facts do.
std::vector<Future> draw_futures(const Scene& scene, int count);

}  // namespace limber::policy
