#include "cli/plan_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/plan_figures.hpp"
#include "cli/rounding.hpp"
#include "cli/text_table.hpp"
#include "model/quantities.hpp"

namespace limber::cli {
namespace {

using formats::PlanReport;

constexpr std::size_t kMostPlanRows = 12;

/// A few samples prove no certainty.
std::string chance_text(int percent) {
  if (percent == 0 || percent == 100) {
    return percent == 0 ? "<5%" : ">95%";
  }
  return fmt::format("{}%", percent);
}

std::string impossible_deadline_text(const PlanReport& report) {
  const Appraisal& appraisal = report.appraisal;
  std::vector<TextRow> rows;
  if (appraisal.first_boot > 0s) {
    rows.push_back({"(a worker boots)", duration_text(appraisal.first_boot)});
  }
  Duration rest{};
  Duration unexplained = appraisal.earliest - appraisal.first_boot;
  for (std::size_t at = 0; at < appraisal.chain.size(); ++at) {
    const Appraisal::Link& link = appraisal.chain[at];
    unexplained -= link.time;
    if (at < kMostPlanRows) {
      rows.push_back({printable(link.step, 60), duration_text(link.time)});
    } else {
      rest += link.time;
    }
  }
  if (appraisal.chain.size() > kMostPlanRows) {
    rows.push_back({fmt::format("({} more)", count_text(static_cast<std::int64_t>(appraisal.chain.size() -
                                                                                  kMostPlanRows))),
                    duration_text(rest)});
  }
  if (unexplained > appraisal.earliest / 100) {
    rows.push_back({"(slow tasks, and waits for a worker)", duration_text(unexplained)});
  }
  return fmt::format(
      "The deadline of {} cannot be met. The earliest possible is about {}, with every worker that\n"
      "the site allows, since these come one after another:\n{}",
      duration_text(*report.deadline), duration_text(shown_in_full(appraisal.earliest)), text_table(rows, 1));
}

std::string small_budget_text(const PlanReport& report) {
  if (!report.budget) {
    return {};
  }
  const auto for_deadline = report.budget_to_meet_deadline();
  const std::string deadline_needs = for_deadline ? money_text(shown_in_full(*for_deadline)) : "";
  if (const Money least = report.budget_to_finish(); *report.budget < least) {
    const Money cheapest = std::ranges::min(report.appraisal.options, {}, &Appraisal::Option::cost).cost;
    return fmt::format(
        "The budget of {} {} too small: the cheapest finish costs about {}.\n"
        "A budget of {} is enough to finish{}.\n",
        money_text(*report.budget), *report.budget < cheapest ? "is" : "may be", money_text(cheapest),
        money_text(shown_in_full(least)),
        for_deadline > least ? fmt::format(", and {} to meet the deadline", deadline_needs) : "");
  }
  if (for_deadline > report.budget) {
    return fmt::format("The budget of {} is too small to be sure of the deadline: that needs {}.\n",
                       money_text(*report.budget), deadline_needs);
  }
  return {};
}

std::string answer_text(const PlanReport& report) {
  const Appraisal::Option& chosen = report.chosen();
  std::string text = report.is_deadline_impossible() ? impossible_deadline_text(report) : "";
  text += small_budget_text(report);
  text += fmt::format("{}{}{} would take about {} and cost {}, on {}{}.\n", text.empty() ? "" : "\n",
                      report.budget && chosen.cost > *report.budget ? "With more money, " : "",
                      printable(report.name), duration_text(chosen.time),
                      chosen.cost == Money{} ? "nothing" : "about " + money_text(chosen.cost),
                      chosen.workers > 1 ? "up to " : "", count_text(chosen.workers, "worker"));
  if (report.deadline && chosen.chance_percent && !report.is_deadline_impossible()) {
    text += fmt::format("The chance of meeting the deadline of {} is {}.\n", duration_text(*report.deadline),
                        chance_text(*chosen.chance_percent));
  }
  return text;
}

/// The chosen one, and an even spread of the rest from the first to the last.
std::vector<const Appraisal::Option*> shown_options(const PlanReport& report) {
  const std::vector<Appraisal::Option>& all = report.appraisal.options;
  const std::size_t stride = (all.size() + kMostPlanRows - 1) / kMostPlanRows;
  std::vector<const Appraisal::Option*> shown;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (at % stride == 0 || at + 1 == all.size() || at == report.appraisal.chosen) {
      shown.push_back(&all[at]);
    }
  }
  return shown;
}

std::string options_text(const PlanReport& report) {
  std::vector<TextRow> rows{
      {"", "workers", "time", "19 in 20 under", "cost", "budget needed", report.deadline ? "in time" : ""}};
  for (const Appraisal::Option* option : shown_options(report)) {
    rows.push_back({option == &report.chosen() ? "*" : "", count_text(option->workers),
                    duration_text(option->time), duration_text(option->time_at_most),
                    money_text(option->cost), money_text(shown_in_full(option->budget_needed)),
                    option->chance_percent ? chance_text(*option->chance_percent) : ""});
  }
  const bool is_paid =
      std::ranges::max(report.appraisal.options, {}, &Appraisal::Option::cost).cost > Money{};
  const std::string text =
      text_table(rows, 1) +
      (report.deadline && report.appraisal.options.size() > 1
           ? "  Only the plan (*) adds workers when a step turns out long; the others keep their size.\n"
           : "");
  return text + (is_paid ? "  The budget needed is enough 19 times in 20, and holds a lease "
                           "for each worker in reserve.\n"
                         : "");
}

}  // namespace

std::string plan_text(const PlanReport& report) {
  return answer_text(report) + "\n" + options_text(report) + chart_text(report) +
         changes_text(report.appraisal.changes);
}

std::string steps_text(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 8;
  std::string text = names.size() == 1 ? "step" : "steps";
  for (std::size_t at = 0; at < std::min(names.size(), kMostNamed); ++at) {
    const char* link = at + 1 == names.size() ? " and " : ", ";
    text += (at == 0 ? " " : link) + printable(names[at], 60);
  }
  return names.size() > kMostNamed
             ? fmt::format("{} and {} more", text,
                           count_text(static_cast<std::int64_t>(names.size() - kMostNamed)))
             : text;
}

}  // namespace limber::cli
