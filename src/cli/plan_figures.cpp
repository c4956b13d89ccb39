#include "cli/plan_figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/text_table.hpp"
#include "model/quantities.hpp"

namespace limber::cli {
namespace {

/// Changes within this part of the whole plan's time share a row.
constexpr int kPartsOfPlan = 16;

/// Of one pool or type, over the stretch of a row.
struct Sizes {
  int first = 0;
  int least = 0;
  int most = 0;
  int last = 0;

  static Sizes steady(int workers) { return {workers, workers, workers, workers}; }
  Sizes then(int workers) const {
    return {first, std::min(least, workers), std::max(most, workers), workers};
  }

  std::string text() const {
    if (least == most) {
      return count_text(most);
    }
    const bool falls = last < first;
    return count_text(falls ? most : least) + " to " + count_text(falls ? least : most);
  }
};

std::string label_of(const Appraisal::Change& change) {
  return change.type.empty() ? change.pool : change.pool + "/" + change.type;
}

}  // namespace

std::string chart_text(const formats::PlanReport& report) {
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

std::string changes_text(const std::vector<Appraisal::Change>& changes) {
  if (changes.empty()) {
    return {};
  }
  std::map<std::string, Sizes> sizes;
  for (const Appraisal::Change& change : changes) {
    sizes.try_emplace(label_of(change));
  }
  std::vector<TextRow> rows{{"from"}};
  for (const auto& entry : sizes) {
    rows.front().push_back(entry.first);
  }
  const Duration end = changes.back().at;
  for (std::size_t next = 0; next < changes.size();) {
    const Duration from = changes[next].at;
    // The last changes, which empty the pools, keep a row of their own.
    const Duration until = std::max(from, std::min(from + end / kPartsOfPlan, end - 1us));
    for (; next < changes.size() && changes[next].at <= until; ++next) {
      const Appraisal::Change& change = changes[next];
      Sizes& size = sizes[label_of(change)];
      size = change.at == from ? Sizes::steady(change.workers) : size.then(change.workers);
    }
    TextRow& row = rows.emplace_back(TextRow{duration_text(from)});
    for (auto& entry : sizes) {
      row.push_back(entry.second.text());
      entry.second = Sizes::steady(entry.second.last);
    }
  }
  return "\nThe plan (*), in workers; a run revises it as its tasks end:\n" + text_table(rows, 0);
}

}  // namespace limber::cli
