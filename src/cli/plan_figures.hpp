#pragma once

#include <string>
#include <vector>

#include "formats/plan_report.hpp"

// The parts of `limber plan` that are drawn. Each begins with a blank line, or is empty.
namespace limber::cli {

/// Cost against time. Time is on a log scale, since the options halve it again and again.
std::string chart_text(const formats::PlanReport& report);

/// The size of each pool over time.
std::string changes_text(const std::vector<Appraisal::Change>& changes);

}  // namespace limber::cli
