#pragma once

#include <optional>
#include <string>

#include "policy/planner.hpp"

namespace limber::policy {

/// Why the job will probably not end as the user wants.
struct Trouble {
  /// The gravest last.
  enum class Kind { kPreference, kRisk, kImpossible, kBudgetForDeadline, kBudgetForJob };

  Kind kind = Kind::kRisk;
  std::string warning;
};

/// Only for work of which nothing is a guess.
std::optional<Trouble> trouble_with(Planner& planner, const Trial& chosen);

/// The least time in which the work can be done, if its estimates are right.
double earliest_end(const Scene& scene, const Trial& fastest);

}  // namespace limber::policy
