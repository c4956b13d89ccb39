#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/items.hpp"
#include "model/units.hpp"

// What one run has learned, and what a later one knows beforehand.
namespace limber {

/// The same on every machine and in every release, since history stores it.
std::uint64_t fingerprint(const Item& item);

/// A task that was done.
struct Timing {
  std::uint64_t item = 0;
  /// On a worker of speed 1.
  Duration length{};

  bool operator==(const Timing&) const = default;
};

struct StepExperience {
  /// Of a larger step, an even sample is kept.
  static constexpr std::size_t kMostTimings = 5'000;

  /// How many tasks the step had; 0 if it was not reached.
  std::int64_t tasks = 0;
  std::vector<Timing> timings;

  bool operator==(const StepExperience&) const = default;
};

struct Experience {
  /// By place in Job::steps, or empty.
  std::vector<StepExperience> steps;
  /// The latest times from request to ready, by the pool's name.
  std::map<std::string, std::vector<Duration>> boots;

  bool operator==(const Experience&) const = default;
};

}  // namespace limber
