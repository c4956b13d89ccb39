#pragma once

#include <optional>
#include <vector>

namespace limber::estimate {

/// Shorter lengths count as this, since they have no logarithm.
inline constexpr double kShortestSeconds = 0.001;

/// A task lasts about `level` times its weight, in seconds at speed 1.
struct Belief {
  double level = 0;
  /// How far the level may be off, and how far one task may be from it: deviations of their logarithms.
  double doubt = 0;
  double spread = 0;
};

/// Sums over tasks of their lengths and weights, and of the products of those.
struct Evidence {
  double tasks = 0;
  double length = 0;
  double weight = 0;
  double length_squared = 0;
  double length_by_weight = 0;
  double weight_squared = 0;

  /// `count` tasks, given the mean of their length and of its square.
  void add(double count, double mean, double mean_square, double each_weight);
  /// The same, had each weight been `offset + slope * weight`.
  Evidence reweighted(double offset, double slope) const;
};

/// A task that has run this long and has not ended.
struct Age {
  double seconds = 0;
  double weight = 1;
};

/// What is assumed of one task against its step, before any has ended.
inline constexpr double kUsualSpread = 0.4;

/// The first tasks to end are the short ones, so those that still run are counted at what they are likely to
/// come to. Nothing without a prior or a finished task.
std::optional<Belief> infer(const std::optional<Belief>& prior, const Evidence& done,
                            std::vector<Age> running);

}  // namespace limber::estimate
