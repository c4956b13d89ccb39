#pragma once

#include <optional>
#include <string>

#include "model/appraisal.hpp"

namespace limber::formats {

/// What `limber plan` says: an appraisal, held against the job's goal.
struct PlanReport {
  std::string name;
  /// From now.
  std::optional<Duration> deadline;
  std::optional<Money> budget;
  Appraisal appraisal;

  // These are only for an appraisal that is known.
  const Appraisal::Option& chosen() const { return appraisal.options[appraisal.chosen]; }
  /// Not if some option has a real chance: the earliest time is only an expectation.
  bool is_deadline_impossible() const;
  /// The least that lets the job finish at all.
  Money budget_to_finish() const;
  /// The least that meets the deadline 19 times in 20, or else on average. Nothing if none does.
  std::optional<Money> budget_to_meet_deadline() const;
  /// Whether the chosen option is expected to keep the deadline, and the budget is enough for that.
  bool fits() const;
};

std::string plan_json(const PlanReport& report);

}  // namespace limber::formats
