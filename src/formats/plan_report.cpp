#include "formats/plan_report.hpp"

#include <algorithm>

#include "formats/json_values.hpp"

namespace limber::formats {
namespace {

Json option_json(const Appraisal::Option& option) {
  Json entry = {{"peak_workers", option.workers},
                {"seconds", seconds(option.time)},
                {"seconds_at_most", seconds(option.time_at_most)},
                {"cost", amount(option.cost)},
                {"budget_needed", amount(option.budget_needed)}};
  if (option.chance_percent) {
    entry["deadline_chance"] = *option.chance_percent / 100.0;
  }
  return entry;
}

void add_appraisal(Json& plan, const PlanReport& report) {
  const Appraisal& appraisal = report.appraisal;
  plan["fits"] = report.fits();
  plan.update(option_json(report.chosen()));
  if (report.deadline) {
    plan["deadline_possible"] = !report.is_deadline_impossible();
  }
  plan["budget_to_finish"] = amount(report.budget_to_finish());
  if (const auto needed = report.budget_to_meet_deadline()) {
    plan["budget_to_meet_deadline"] = amount(*needed);
  }
  plan["earliest"] = {{"seconds", seconds(appraisal.earliest)},
                      {"boot_seconds", seconds(appraisal.first_boot)},
                      {"chain", Json::array()}};
  for (const Appraisal::Link& link : appraisal.chain) {
    plan["earliest"]["chain"].push_back({{"step", link.step}, {"seconds", seconds(link.time)}});
  }
  for (const Appraisal::Option& option : appraisal.options) {
    plan["options"].emplace_back(option_json(option))["chosen"] = &option == &report.chosen();
  }
  plan["changes"] = Json::array();
  for (const Appraisal::Change& change : appraisal.changes) {
    Json& entry = plan["changes"].emplace_back(Json{{"t", seconds(change.at)}, {"pool", change.pool}});
    if (!change.type.empty()) {
      entry["type"] = change.type;
    }
    entry["workers"] = change.workers;
  }
}

}  // namespace

bool PlanReport::is_deadline_impossible() const {
  constexpr int kRealChancePercent = 5;
  return deadline && *deadline < appraisal.earliest &&
         std::ranges::none_of(appraisal.options, [](const Appraisal::Option& option) {
           return option.chance_percent.value_or(0) >= kRealChancePercent;
         });
}

Money PlanReport::budget_to_finish() const {
  return std::ranges::min(appraisal.options, {}, &Appraisal::Option::budget_needed).budget_needed;
}

std::optional<Money> PlanReport::budget_to_meet_deadline() const {
  for (const auto measure : {&Appraisal::Option::time_at_most, &Appraisal::Option::time}) {
    std::optional<Money> least;
    for (const Appraisal::Option& option : appraisal.options) {
      if (deadline && option.*measure <= *deadline && (!least || option.budget_needed < *least)) {
        least = option.budget_needed;
      }
    }
    if (least) {
      return least;
    }
  }
  return std::nullopt;
}

bool PlanReport::fits() const {
  const Money needed = std::max(budget_to_meet_deadline().value_or(budget_to_finish()), chosen().cost);
  return (!deadline || chosen().time <= *deadline) && (!budget || needed <= *budget);
}

std::string plan_json(const PlanReport& report) {
  Json plan = {{"name", report.name}, {"known", report.appraisal.is_known()}};
  if (report.deadline) {
    plan["deadline_seconds"] = seconds(*report.deadline);
  }
  if (report.budget) {
    plan["budget"] = amount(*report.budget);
  }
  if (report.appraisal.is_known()) {
    add_appraisal(plan, report);
  } else {
    plan["unknown_steps"] = report.appraisal.unknown_steps;
    plan["unserved_steps"] = report.appraisal.unserved_steps;
  }
  return to_line(plan);
}

}  // namespace limber::formats
