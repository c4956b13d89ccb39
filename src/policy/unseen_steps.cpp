#include "policy/unseen_steps.hpp"

#include <algorithm>
#include <cmath>

namespace limber::policy {
namespace {

/// How far an unseen step may be from the middle guess: the deviation of the logarithm.
constexpr double kUnseenDoubt = 1.3;
/// Work is split into many tasks because it is heavy. So until a step has been seen, a task is taken to be
/// longer by this power of the size of its step.
constexpr double kWeightOfWidth = 0.2;
/// But the tasks of a step that is wider than all that have run are taken to be shorter, by this power of
/// how much wider it is. Narrow steps are no measure for that.
constexpr double kThinningByWidth = 0.5;
constexpr double kNarrow = 32;

/// Whoever sets a deadline thinks it can be met. So with all the workers there could be, the job is taken to
/// need between these shares of the time that is allowed, a boot included, evenly in the logarithm.
constexpr double kMostShare = 0.7;
constexpr double kLeastShare = 0.1;
/// In boot times: jobs that are much shorter than this are no likelier for being shorter still.
constexpr double kShortJob = 0.5;
/// Unseen steps may always add this much to what the others need.
constexpr double kBeyondKnown = 1.15;
/// The deadline says as much about an unseen step as this many steps that have been seen.
constexpr double kDeadlineInSteps = 3;
/// How far from those it may put the others: a deviation of the logarithm.
constexpr double kScaleDoubt = 2.5;

double factor_of_width(const Work& work, const Work::Step& step) {
  const double width = std::max(1.0, static_cast<double>(step.size));
  const double widest = work.widest_run > 0 ? std::max(static_cast<double>(work.widest_run), kNarrow) : width;
  return (work.seen_levels.empty() ? std::pow(width, kWeightOfWidth) : 1) *
         std::pow(std::max(1.0, width / widest), -kThinningByWidth);
}

struct Scaling {
  const Scene& scene;
  const std::vector<Stretch>& levels;
  const std::vector<double>& luck;

  /// The job's duration with all the workers there could be: its longest chain, or else its work over them.
  Stretch best_case(double scale) const {
    std::vector<Stretch> ends(scene.work.batches.size());
    Stretch longest;
    Stretch shared_out;
    const double cpus = scene.most_cpus;
    const auto take_longer = [scale](Stretch& kept, const Stretch& other) {
      kept = other.at(scale) > kept.at(scale) ? other : kept;
    };
    for (std::size_t index = 0; index < ends.size(); ++index) {
      const Work::Batch& batch = scene.work.batches[index];
      Stretch start{.fixed = std::min(batch.head, scene.aim.elapsed)};
      for (const auto* parents : {&batch.after, &batch.after_each}) {
        for (const std::uint32_t parent : *parents) {
          take_longer(start, ends[parent]);
        }
      }
      const Stretch& level = levels[batch.step];
      const double own = batch.weight * luck[index];
      ends[index] = {start.fixed + level.fixed * own, start.scaled + level.scaled * own};
      take_longer(longest, ends[index]);
      const Work::Step& step = scene.work.steps[batch.step];
      const double lanes =
          std::min({cpus / step.needs.cpus, static_cast<double>(step.max_parallel.value_or(1LL << 40)),
                    static_cast<double>(scene.work.max_parallel.value_or(1LL << 40))});
      const double turns = static_cast<double>(batch.waiting) * batch.weight / lanes;
      shared_out = {shared_out.fixed + level.fixed * turns, shared_out.scaled + level.scaled * turns};
    }
    take_longer(longest, shared_out);
    return longest;
  }

  /// The best case is convex in the scale, so Newton's steps from above close in on it.
  double scale_for(double duration) const {
    constexpr int kSteps = 4;
    double scale = 1e6;
    for (int step = 0; step < kSteps; ++step) {
      const Stretch line = best_case(scale);
      if (line.scaled <= 0 || line.at(scale) < 1.01 * duration) {
        break;
      }
      scale = std::max(0.0, (duration - line.fixed) / line.scaled);
    }
    return scale;
  }
};

}  // namespace

Stretch unseen_level(const Work& work, const Work::Step& step, double guess, double of_level, double of_age) {
  // A task that has run for a while is as likely as not to run that long again.
  const double again = step.oldest_age * std::exp(of_age);
  return {step.oldest_age, again + guess * std::exp(kUnseenDoubt * of_level) * factor_of_width(work, step)};
}

double unseen_scale(const Scene& scene, const Dice& dice, const std::vector<Stretch>& levels,
                    const std::vector<double>& luck) {
  const Scene::Aim& aim = scene.aim;
  if (!scene.work.has_unseen_step() || aim.deadline.value_or(0) <= 0) {
    return 1;
  }
  const Scaling scaling{scene, levels, luck};
  const double known = scaling.best_case(0).fixed;
  const double boot = scene.quickest_boot;
  const double ceiling =
      std::max({kMostShare * aim.allowed - boot, kBeyondKnown * known, (aim.allowed - boot) / 4});
  const double floor = std::max(kLeastShare * aim.allowed - boot, known);
  const double share = dice.share(Dice::Use::kShare);
  const auto seen = static_cast<double>(scene.work.seen_levels.size());
  const double by_deadline = kDeadlineInSteps / (kDeadlineInSteps + seen);
  if (share < by_deadline) {
    const double shift = kShortJob * boot;
    const double scale = scaling.scale_for(
        (floor + shift) * std::pow((ceiling + shift) / (floor + shift), share / by_deadline) - shift);
    const double deviations = seen > 0 ? std::log(std::max(scale, 1.0)) / kScaleDoubt : 0;
    if (dice.share(Dice::Use::kScale) < std::exp(-deviations * deviations / 2)) {
      return scale;
    }
  }
  return scaling.best_case(1).at(1) > ceiling ? scaling.scale_for(ceiling) : 1;
}

}  // namespace limber::policy
