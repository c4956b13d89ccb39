#include "cli/plan_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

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
  for (std::size_t at = 0; at < appraisal.chain.size(); ++at) {
    const Appraisal::Link& link = appraisal.chain[at];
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
  return fmt::format(
      "The deadline of {} cannot be met. The earliest possible is {}, with every worker that the site\n"
      "allows, since these come one after another:\n{}",
      duration_text(*report.deadline), duration_text(shown_in_full(appraisal.earliest)), text_table(rows, 1));
}

std::string small_budget_text(const PlanReport& report) {
  if (!report.budget) {
    return {};
  }
  const auto for_deadline = report.budget_to_meet_deadline();
  const std::string deadline_needs = for_deadline ? money_text(shown_in_full(*for_deadline)) : "";
  if (const Money least = report.budget_to_finish(); *report.budget < least) {
    return fmt::format("The budget of {} is too small: finishing needs {}{}.\n", money_text(*report.budget),
                       money_text(shown_in_full(least)),
                       for_deadline > least ? ", and meeting the deadline " + deadline_needs : "");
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
  text += fmt::format("{}{} would take about {} and cost about {}, on up to {}.\n", text.empty() ? "" : "\n",
                      printable(report.name), duration_text(chosen.time), money_text(chosen.cost),
                      count_text(chosen.workers, "worker"));
  if (report.deadline && chosen.chance_percent && !report.is_deadline_impossible()) {
    text += fmt::format("The chance of meeting the deadline of {} with no change of plan is {}.\n",
                        duration_text(*report.deadline), chance_text(*chosen.chance_percent));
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
  return text_table(rows, 1);
}

/// Cost against time. Time is on a log scale, since the options halve it again and again.
std::string chart_text(const PlanReport& report) {
  constexpr int kWidth = 56;
  constexpr int kHeight = 8;
  const std::vector<Appraisal::Option>& options = report.appraisal.options;
  const auto times = std::ranges::minmax(options, {}, &Appraisal::Option::time);
  const auto costs = std::ranges::minmax(options, {}, &Appraisal::Option::cost);
  if (times.min.time == times.max.time || costs.min.cost == costs.max.cost) {
    return {};
  }
  const Duration soonest = std::min(times.min.time, report.deadline.value_or(times.min.time));
  const Duration latest = std::max(times.max.time, report.deadline.value_or(times.max.time));
  const auto column_of = [&](Duration time) {
    const auto scaled = [&](Duration length) {
      return std::log(static_cast<double>(length.count() + 1) / static_cast<double>(soonest.count() + 1));
    };
    return std::lround(scaled(time) / scaled(latest) * (kWidth - 1));
  };
  const auto row_of = [&](Money cost) {
    return std::lround(static_cast<double>(costs.max.cost.millionths - cost.millionths) /
                       static_cast<double>(costs.max.cost.millionths - costs.min.cost.millionths) *
                       (kHeight - 1));
  };
  std::string blank(kWidth, ' ');
  if (report.deadline) {
    blank[column_of(*report.deadline)] = ':';
  }
  std::vector<std::string> grid(kHeight, blank);
  for (const Appraisal::Option& option : options) {
    grid[row_of(option.cost)][column_of(option.time)] = 'o';
  }
  grid[row_of(report.chosen().cost)][column_of(report.chosen().time)] = '*';

  std::vector<TextRow> rows{{"cost"}};
  for (const std::string& line : grid) {
    rows.push_back({"", "|" + line});
  }
  rows[1][0] = money_text(costs.max.cost);
  rows.back()[0] = money_text(costs.min.cost);
  rows.push_back({"", "+" + std::string(kWidth, '-')});
  rows.push_back(
      {"", fmt::format("{:<9}{:^39}{:>9}", duration_text(soonest),
                       report.deadline ? "time (log scale; : is the deadline)" : "time (log scale)",
                       duration_text(latest))});
  return "\n" + text_table(rows, 2);
}

/// Changes that follow one another share a row, which gives each pool's range over that stretch.
std::string changes_text(const std::vector<Appraisal::Change>& changes) {
  struct Sizes {
    int least = 0;
    int most = 0;
    int last = 0;
  };
  const auto label_of = [](const Appraisal::Change& change) {
    return change.type.empty() ? change.pool : change.pool + "/" + change.type;
  };
  std::map<std::string, Sizes> sizes;
  for (const Appraisal::Change& change : changes) {
    sizes.try_emplace(label_of(change));
  }
  std::vector<TextRow> rows{{"from"}};
  for (const auto& entry : sizes) {
    rows.front().push_back(entry.first);
  }
  const std::size_t stride = (changes.size() + kMostPlanRows - 1) / kMostPlanRows;
  for (std::size_t next = 0; next < changes.size();) {
    const Duration from = changes[next].at;
    // The last changes, which empty the pools, keep a row of their own.
    const Duration until = changes[std::min(next + stride, changes.size()) - 1].at;
    const auto is_in_row = [&](Duration at) { return at == from || (at <= until && at < changes.back().at); };
    for (; next < changes.size() && is_in_row(changes[next].at); ++next) {
      const int workers = changes[next].workers;
      Sizes& size = sizes[label_of(changes[next])];
      size = changes[next].at == from
                 ? Sizes{workers, workers, workers}
                 : Sizes{std::min(size.least, workers), std::max(size.most, workers), workers};
    }
    TextRow& row = rows.emplace_back(TextRow{duration_text(from)});
    for (auto& entry : sizes) {
      Sizes& size = entry.second;
      row.push_back(size.least == size.most ? count_text(size.most)
                                            : count_text(size.least) + " to " + count_text(size.most));
      size = {size.last, size.last, size.last};
    }
  }
  return changes.empty()
             ? ""
             : "\nThe plan (*), in workers; a run revises it as its tasks end:\n" + text_table(rows, 0);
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
