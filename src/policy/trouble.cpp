#include "policy/trouble.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "estimate/log_normal.hpp"
#include "model/quantities.hpp"
#include "policy/reasons.hpp"
#include "policy/urgency.hpp"

namespace limber::policy {
namespace {

constexpr double kFaintChance = 0.1;
/// In seconds.
constexpr double kCloseCall = 0.5;

std::string chain_text(const Scene& scene) {
  constexpr std::size_t kMostLinks = 6;
  const std::vector<Appraisal::Link> chain = longest_chain(scene.work, scene.most_cpus);
  std::string steps;
  for (std::size_t index = 0; index < std::min(chain.size(), kMostLinks); ++index) {
    steps += fmt::format("{}{} ({})", index == 0 ? "" : ", then ", chain[index].step,
                         seconds_text(estimate::seconds(chain[index].time)));
  }
  if (chain.size() > kMostLinks) {
    steps += ", and " + count_text(std::ssize(chain) - static_cast<std::int64_t>(kMostLinks), "more step");
  }
  return steps;
}

std::optional<Trouble> trouble_with_deadline(Planner& planner, const Trial& chosen, double deadline) {
  const Scene& scene = planner.scene();
  const Trial fastest = planner.fastest();
  const bool may_improve = std::ranges::any_of(
      scene.sources, [](const Scene::Source& source) { return source.is_short || source.is_failing; });
  if (const double earliest = earliest_end(scene, fastest);
      !may_improve && earliest > deadline && fastest.share_within(deadline + kCloseCall) < kFaintChance) {
    return Trouble{Trouble::Kind::kImpossible,
                   fmt::format("the deadline cannot be met: with every worker that the site allows, the job "
                               "ends in {}, {} too late; that is set by {}",
                               duration_text(estimate::duration_of(earliest)),
                               seconds_text(earliest - deadline), chain_text(scene))};
  }
  if (fastest.share_within(deadline) < 0.5) {
    return Trouble{
        Trouble::Kind::kRisk,
        may_improve
            ? "the deadline is at risk while a pool gives fewer workers than its max"
            : fmt::format(
                  "the deadline is at risk: even with every worker that the site allows, the chance of "
                  "meeting it is about {:.0f}%; that is set by {}",
                  100 * fastest.share_within(deadline), chain_text(scene))};
  }
  if (scene.aim.budget &&
      scene.aim.spent + fastest.quantile(&Forecast::budget_needed, 0.9) > *scene.aim.budget) {
    return Trouble{Trouble::Kind::kBudgetForDeadline,
                   "the budget is too small for the deadline: the fastest way within it ends " +
                       lateness_text(scene, chosen)};
  }
  if (scene.aim.prefer == Prefer::kCost) {
    return Trouble{
        Trouble::Kind::kPreference,
        fmt::format("the job will end {}; more workers could meet it, but the job says `prefer: cost`",
                    lateness_text(scene, chosen))};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Trouble> trouble_with(Planner& planner, const Trial& chosen) {
  const Scene::Aim& aim = planner.scene().aim;
  if (const double lucky = chosen.quantile(&Forecast::money, 0.25);
      aim.budget && lucky > 0 && aim.spent + lucky > *aim.budget) {
    return Trouble{Trouble::Kind::kBudgetForJob,
                   fmt::format("the budget of {} is too small to finish: the job costs about {} in all",
                               money_text(money_of(*aim.budget)),
                               money_text(money_of(aim.spent + chosen.quantile(&Forecast::money, 0.5))))};
  }
  if (aim.deadline && chosen.quantile(&Forecast::time, 0.5) > *aim.deadline) {
    return trouble_with_deadline(planner, chosen, *aim.deadline);
  }
  return std::nullopt;
}

double earliest_end(const Scene& scene, const Trial& fastest) {
  // The chain takes each task at its usual length. It leaves out what the plays count, such as the launch
  // rate.
  double chain = scene.crews.empty() && scene.cpus_at_hand == 0 ? scene.quickest_boot : 0;
  for (const Appraisal::Link& link : longest_chain(scene.work, scene.most_cpus)) {
    chain += estimate::seconds(link.time);
  }
  return std::clamp(chain, fastest.quantile(&Forecast::time, 0.05), fastest.quantile(&Forecast::time, 0.5));
}

}  // namespace limber::policy
