#pragma once

#include <cstdint>
#include <string>

#include "sim/simulation.hpp"

namespace limber::testing {

/// Draws whole numbers, chances and choices.
class Dice : public sim::Random {
 public:
  Dice(std::uint64_t seed, std::uint64_t part) : Random(seed, Stream::kScenario, {part}) {}

  int roll(int least, int most) { return static_cast<int>(between(least, most)); }
  bool one_in(int times) { return roll(1, times) == 1; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
};

/// All that a seed picks before the job starts.
struct Scenario {
  Site site;
  std::string policy;
  sim::Submission job;
  sim::Delays delays;
  sim::Faults faults;
  /// How long the faults go on.
  Duration storm{};
  /// Of each strike.
  sim::Chance restarts = 0;
  sim::Chance lost_workers = 0;
  /// A machine whose worker never starts cannot end itself, so no budget holds if the coordinator is away.
  bool may_hang_machines = false;
};

Scenario draw_scenario(std::uint64_t seed);

}  // namespace limber::testing
