#pragma once

#include <algorithm>
#include <cmath>

#include "model/units.hpp"

// Lengths of time are taken to be log-normal. Statistics are in seconds, as doubles.
namespace limber::estimate {

inline double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// At most a century, so that it can be added to any time.
inline Duration duration_of(double seconds) {
  constexpr double kCentury = 3.2e9;
  return Duration{std::llround(std::clamp(seconds, -kCentury, kCentury) * 1e6)};
}

/// The share of a standard normal variable that lies above `z`.
inline double share_above(double z) {
  return std::erfc(z / std::sqrt(2.0)) / 2;
}

/// The inverse of 1 - share_above, by Tukey's lambda approximation, which ends at 4.91.
inline double normal_quantile(double share) {
  return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

struct LogNormal {
  double mean = 0;
  /// The standard deviation of the logarithm.
  double spread = 0;

  double at(double z) const { return mean * std::exp(spread * (z - spread / 2)); }
  double z_of(double value) const { return std::log(value / mean) / spread + spread / 2; }

  /// Real tasks overrun more often than the curve allows, so one that is far over is given a wider curve.
  LogNormal widened_for(double age) const {
    constexpr double kFurthest = 1.5;
    const double median = at(0);
    const double wider = std::max(spread, std::log(age / median) / kFurthest);
    return {median * std::exp(wider * wider / 2), wider};
  }

  /// The mean of the `power`-th power of the values above `age`.
  double moment_above(double age, int power) const {
    const double z = z_of(age);
    return std::pow(mean, power) * std::exp(power * (power - 1) * spread * spread / 2) *
           share_above(z - power * spread) / share_above(z);
  }

  /// The value that this share of those above `age` stay under.
  double quantile_above(double age, double share) const {
    return std::max(age, at(normal_quantile(1 - share_above(z_of(age)) * (1 - share))));
  }
};

}  // namespace limber::estimate
