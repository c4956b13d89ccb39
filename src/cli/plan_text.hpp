#pragma once

#include <string>
#include <vector>

#include "formats/plan_report.hpp"

namespace limber::cli {

/// Of an appraisal that is known: the answer first, then time against cost, and the plan.
std::string plan_text(const formats::PlanReport& report);

/// `step dock`, `steps a, b and 40 more`.
std::string steps_text(const std::vector<std::string>& names);

}  // namespace limber::cli
