#pragma once

#include <vector>

#include "policy/dice.hpp"
#include "policy/scene.hpp"

// What a future assumes of steps with no estimate, no history and no finished task.
namespace limber::policy {

/// A length of time, of which a part grows with the scale of the unseen steps.
struct Stretch {
  double fixed = 0;
  double scaled = 0;

  double at(double scale) const { return fixed + scale * scaled; }
};

/// Its tasks' usual length, given the middle guess and two standard normal draws.
Stretch unseen_level(const Work& work, const Work::Step& step, double guess, double of_level, double of_age);

/// What the deadline makes of those lengths. `levels` is by step, and `luck` by batch.
double unseen_scale(const Scene& scene, const Dice& dice, const std::vector<Stretch>& levels,
                    const std::vector<double>& luck);

}  // namespace limber::policy
