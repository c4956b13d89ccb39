#include "policy/recourse.hpp"

#include <algorithm>
#include <utility>

namespace limber::policy {
namespace {

/// A task's age gives its length away before it ends: after this share of it, and no sooner than this share
/// of its age from now.
constexpr double kTellingShare = 0.45;
constexpr double kTellingAge = 0.5;
/// The share of the time left in which added workers are kept busy.
constexpr double kUsableWindow = 0.75;
/// Workers are added only if those there are would need more than this share.
constexpr double kTightWindow = 0.9;

}  // namespace

Recourse::Recourse(const Scene& scene, const Future& future, const Course& course)
    : scene_(scene), future_(future) {
  const bool adapts = course.adapts && scene.aim.deadline && scene.aim.prefer == Prefer::kPerformance;
  for (std::uint32_t step = 0; step < scene.work.steps.size(); ++step) {
    const bool is_known = !is_doubtful(scene.work.steps[step]);
    steps_.push_back(
        {.work = future.steps[step].work, .is_known = is_known, .is_watched = is_known || !adapts});
  }
}

std::optional<double> Recourse::watch(std::uint32_t step, double now, double age, double length) {
  if (std::exchange(steps_[step].is_watched, true)) {
    return std::nullopt;
  }
  return std::max(now - age + length * kTellingShare, std::min(now - age + length, age * kTellingAge));
}

void Recourse::on_shown(std::uint32_t shown, double now, ImaginedFleet& fleet) {
  steps_[shown].is_known = true;
  const double boot = scene_.quickest_boot;
  double work = -fleet.cpus() * boot;
  double cpus = 0;
  double least = 0;
  for (const std::uint32_t step : future_.by_chain) {
    if (steps_[step].is_known && steps_[step].work > 0) {
      work += steps_[step].work;
      const double window =
          std::max(0.0, scene_.aim.deadline.value_or(0) - future_.steps[step].chain - now - boot);
      const double begun = std::min(busy_until_ - now * busy_cpus_, busy_cpus_ * (window + boot));
      const double last_task = future_.steps[step].length / 2;
      cpus = std::max(cpus, (work + begun) / (window * kUsableWindow + last_task));
      least = std::max(least, (work + begun) / (window * kTightWindow + last_task));
    }
  }
  if (least > fleet.most_cpus()) {
    fleet.widen(cpus, now);
  }
}

}  // namespace limber::policy
