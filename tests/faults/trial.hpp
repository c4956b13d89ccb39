#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include "sim/checks.hpp"

namespace limber::testing {

struct TrialResult {
  /// The first. Beyond those of sim::Checks, the promises are "the job ends" and "no crash".
  std::optional<sim::Violation> violation;
  /// A line for each strike, and for each notice of the engine.
  std::string story;
  int restarts = 0;
  int workers_lost = 0;
  int budget_stops = 0;
};

/// How a trial departs from what its seed picks.
struct Twist {
  std::optional<std::string> policy;
  sim::Bug bug;
};

/// Runs the seed's job through a storm of faults, and then through a calm in which it must finish.
TrialResult run_trial(std::uint64_t seed, const Twist& twist = {});

/// Prints each violation with the command that replays it, and counts them. One seed alone prints its story.
int run_trials(const Range& seeds, const Twist& twist, std::ostream& out);

}  // namespace limber::testing
