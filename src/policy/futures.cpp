#include "policy/futures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "estimate/log_normal.hpp"
#include "policy/urgency.hpp"

namespace limber::policy {
namespace {

using estimate::LogNormal;
using estimate::normal_quantile;

/// How far an unseen step may be from the middle guess: the deviation of the logarithm.
constexpr double kUnseenDoubt = 1.3;
/// Whoever sets a deadline thinks it can be met. So with all the workers there could be, the job is taken to
/// need between these shares of the time that is allowed, a boot included, evenly in the logarithm.
constexpr double kMostShare = 0.7;
constexpr double kLeastShare = 0.1;
/// In boot times: jobs that are much shorter than this are no likelier for being shorter still.
constexpr double kShortJob = 0.5;
/// Work is split into many tasks because it is heavy. So until a step has been seen, a task is taken to be
/// longer by this power of the size of its step.
constexpr double kWeightOfWidth = 0.2;
/// Unseen steps may always add this much to what the others need.
constexpr double kBeyondKnown = 1.15;
/// But the tasks of a step that is wider than all that have run are taken to be shorter, by this power of
/// how much wider it is. Narrow steps are no measure for that.
constexpr double kThinningByWidth = 0.5;
constexpr double kNarrow = 32;
/// How far from the steps that have been seen the deadline may put the others: a deviation of the logarithm.
constexpr double kScaleDoubt = 2.5;
/// The deadline says as much about an unseen step as this many steps that have been seen.
constexpr double kDeadlineInSteps = 3;
/// The correlation of one step's error with that of the whole job.
constexpr double kCommonDoubt = 0.5;
constexpr double kDoubtful = 0.17;

enum class Use : std::uint64_t { kStep, kTask, kJob, kAge, kShare, kBoot, kLoad, kScale };

std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9;
  return value ^ (value >> 32);
}

constexpr std::size_t kQuantiles = 512;

double tabled_quantile(std::uint64_t hash) {
  static const auto table = [] {
    std::array<double, kQuantiles> quantiles{};
    for (std::size_t index = 0; index < kQuantiles; ++index) {
      quantiles.at(index) = normal_quantile((static_cast<double>(index) + 0.5) / kQuantiles);
    }
    return quantiles;
  }();
  return table.at(hash % kQuantiles);
}

/// The draws of one future out of a power of two. Over all futures, each draw falls once in each equal slice.
class Dice {
 public:
  Dice(int future, int futures)
      : future_(static_cast<std::uint64_t>(future)), futures_(static_cast<std::uint64_t>(futures)) {}

  double share(Use use, std::uint64_t first = 0, std::uint64_t second = 0) const {
    return static_cast<double>(slot(use, first, second) % kQuantiles * 2 + 1) / (2 * kQuantiles);
  }
  double normal(Use use, std::uint64_t first = 0, std::uint64_t second = 0) const {
    return tabled_quantile(slot(use, first, second));
  }

 private:
  std::uint64_t slot(Use use, std::uint64_t first, std::uint64_t second) const {
    const std::uint64_t key = scramble(scramble(first * 8 + static_cast<std::uint64_t>(use) + 1) + second);
    // Each of these operations permutes the slices.
    std::uint64_t slice = (future_ * (key | 1) + (key >> 8)) % futures_;
    slice ^= slice >> 2;
    slice = (slice * (key >> 16 | 1) + (key >> 24)) % futures_;
    const std::uint64_t width = kQuantiles / futures_;
    return slice * width +
           (use == Use::kTask || use == Use::kLoad ? scramble(key + future_) % width : width / 2);
  }

  std::uint64_t future_;
  std::uint64_t futures_;
};

/// A length of time, of which a part grows with the scale of the unseen steps.
struct Stretch {
  double fixed = 0;
  double scaled = 0;

  double at(double scale) const { return fixed + scale * scaled; }
};

class Drawing {
 public:
  Drawing(const Scene& scene, Dice dice, std::uint64_t salt) : scene_(scene), work_(scene.work), dice_(dice) {
    future_.salt = salt;
  }

  Future draw() && {
    draw_boots();
    draw_levels();
    draw_luck();
    const double scale = unseen_scale();
    for (std::size_t index = 0; index < work_.batches.size(); ++index) {
      const Work::Batch& batch = work_.batches[index];
      const double length =
          levels_[batch.step].at(scale) * batch.weight * (batch.position ? luck_[index] : 1);
      future_.lengths.push_back(std::max(length, batch.at_least * (1 + luck_[index] / 2)));
    }
    draw_remaining(scale);
    sum_up_steps();
    return std::move(future_);
  }

 private:
  std::uint64_t key_of(std::uint32_t step) const {
    return std::uint64_t{number(work_.steps[step].job)} << 32 | work_.steps[step].index;
  }

  void draw_boots() {
    const auto curve_of = [](const Scene::Source& source) {
      const double mean = std::max(source.boot, estimate::kShortestSeconds);
      return LogNormal{mean, std::sqrt(std::log1p(std::pow(source.boot_deviation / mean, 2))) + 1e-6};
    };
    for (PoolIndex pool = 0; pool < scene_.sources.size(); ++pool) {
      const Scene::Source& source = scene_.sources[pool];
      future_.boots.push_back(source.boot > 0 ? curve_of(source).at(dice_.normal(Use::kBoot, pool)) : 0);
    }
    for (const Scene::Crew& crew : scene_.crews) {
      const PoolIndex pool = scene_.kinds[crew.kind].pool;
      const double age = std::max(crew.booting_for.value_or(0), estimate::kShortestSeconds);
      const LogNormal curve = curve_of(scene_.sources[pool]).widened_for(age);
      future_.ready_in.push_back(
          crew.booting_for ? curve.quantile_above(age, dice_.share(Use::kBoot, pool)) - age : 0);
    }
  }

  double factor_of_width(const Work::Step& step) const {
    const double width = std::max(1.0, static_cast<double>(step.size));
    const double widest =
        work_.widest_run > 0 ? std::max(static_cast<double>(work_.widest_run), kNarrow) : width;
    return (work_.seen_levels.empty() ? std::pow(width, kWeightOfWidth) : 1) *
           std::pow(std::max(1.0, width / widest), -kThinningByWidth);
  }

  void draw_levels() {
    const double guess = guessed_level(work_, scene_.quickest_boot);
    // What slows one step, such as a busy file system, tends to slow the others.
    const double shared = kCommonDoubt * dice_.normal(Use::kJob);
    const double own_share = std::sqrt(1 - kCommonDoubt * kCommonDoubt);
    for (std::uint32_t index = 0; index < work_.steps.size(); ++index) {
      const Work::Step& step = work_.steps[index];
      const double own = dice_.normal(Use::kStep, key_of(index));
      if (step.belief) {
        const double doubt =
            step.is_counted ? step.belief->doubt : std::hypot(step.belief->doubt, estimate::kUsualSpread);
        levels_.push_back({.fixed = LogNormal{step.belief->level, doubt}.at(shared + own_share * own)});
      } else {
        // A task that has run for a while is as likely as not to run that long again.
        const double again = step.oldest_age * std::exp(dice_.normal(Use::kAge, key_of(index)));
        const double level = guess * std::exp(kUnseenDoubt * own) * factor_of_width(step);
        levels_.push_back({step.oldest_age, again + level});
        has_unseen_ = true;
      }
      future_.steps.push_back({.spread = step.belief ? step.belief->spread : estimate::kUsualSpread});
    }
  }

  /// Of a batch of many, that of its longest task.
  void draw_luck() {
    for (const Work::Batch& batch : work_.batches) {
      const double z =
          batch.position
              ? dice_.normal(Use::kTask, key_of(batch.step), *batch.position)
              : normal_quantile(1 - 0.5 / static_cast<double>(std::max<std::int64_t>(batch.waiting, 1)));
      luck_.push_back(LogNormal{1, future_.steps[batch.step].spread}.at(z));
    }
  }

  void draw_remaining(double scale) {
    for (std::size_t index = 0; index < scene_.loads.size(); ++index) {
      const Scene::Load& load = scene_.loads[index];
      const Work::Batch& batch = work_.batches[load.batch];
      const double share = batch.position ? dice_.share(Use::kTask, key_of(batch.step), *batch.position)
                                          : dice_.share(Use::kLoad, key_of(batch.step), index);
      const double age = std::max({load.age, batch.at_least, estimate::kShortestSeconds});
      const double mean = std::max(levels_[batch.step].at(scale) * load.weight, estimate::kShortestSeconds);
      const LogNormal curve = LogNormal{mean, future_.steps[batch.step].spread}.widened_for(age);
      future_.remaining.push_back(curve.quantile_above(age, share) - load.age);
    }
  }

  void sum_up_steps() {
    std::vector<double> chains(work_.batches.size());
    std::vector<double> counts(work_.steps.size());
    for (std::size_t index = chains.size(); index-- > 0;) {
      const Work::Batch& batch = work_.batches[index];
      chains[index] += future_.lengths[index] * (batch.position ? 1 : luck_[index]);
      for (const auto* parents : {&batch.after, &batch.after_each}) {
        for (const std::uint32_t parent : *parents) {
          chains[parent] = std::max(chains[parent], chains[index]);
        }
      }
      if (const auto tasks = static_cast<double>(batch.waiting); tasks > 0) {
        Future::Step& step = future_.steps[batch.step];
        counts[batch.step] += tasks;
        step.length += (future_.lengths[index] - step.length) * tasks / counts[batch.step];
        step.work += tasks * future_.lengths[index] * work_.steps[batch.step].needs.cpus;
        step.chain = std::max(step.chain, chains[index]);
      }
    }
    future_.by_chain.resize(work_.steps.size());
    std::iota(future_.by_chain.begin(), future_.by_chain.end(), 0);
    std::ranges::stable_sort(future_.by_chain, std::greater{},
                             [this](std::uint32_t step) { return future_.steps[step].chain; });
  }

  /// The job's duration with all the workers there could be: its longest chain, or else its work over them.
  Stretch best_case(double scale) const {
    std::vector<Stretch> ends(work_.batches.size());
    Stretch longest;
    Stretch shared_out;
    const double cpus = scene_.most_cpus;
    const auto take_longer = [scale](Stretch& kept, const Stretch& other) {
      kept = other.at(scale) > kept.at(scale) ? other : kept;
    };
    for (std::size_t index = 0; index < ends.size(); ++index) {
      const Work::Batch& batch = work_.batches[index];
      Stretch start{.fixed = std::min(batch.head, scene_.aim.elapsed)};
      for (const auto* parents : {&batch.after, &batch.after_each}) {
        for (const std::uint32_t parent : *parents) {
          take_longer(start, ends[parent]);
        }
      }
      const Stretch& level = levels_[batch.step];
      const double own = batch.weight * luck_[index];
      ends[index] = {start.fixed + level.fixed * own, start.scaled + level.scaled * own};
      take_longer(longest, ends[index]);
      const Work::Step& step = work_.steps[batch.step];
      const double lanes =
          std::min({cpus / step.needs.cpus, static_cast<double>(step.max_parallel.value_or(1LL << 40)),
                    static_cast<double>(work_.max_parallel.value_or(1LL << 40))});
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

  double unseen_scale() const {
    const Scene::Aim& aim = scene_.aim;
    if (!has_unseen_ || aim.deadline.value_or(0) <= 0) {
      return 1;
    }
    const double known = best_case(0).fixed;
    const double boot = scene_.quickest_boot;
    const double ceiling =
        std::max({kMostShare * aim.allowed - boot, kBeyondKnown * known, (aim.allowed - boot) / 4});
    const double floor = std::max({kLeastShare * aim.allowed - boot, known});
    const double share = dice_.share(Use::kShare);
    // The more steps are seen, the more it is they that say what the others are like.
    const auto seen = static_cast<double>(work_.seen_levels.size());
    const double by_deadline = kDeadlineInSteps / (kDeadlineInSteps + seen);
    if (share < by_deadline) {
      const double shift = kShortJob * boot;
      const double scale = scale_for(
          (floor + shift) * std::pow((ceiling + shift) / (floor + shift), share / by_deadline) - shift);
      const double deviations = seen > 0 ? std::log(std::max(scale, 1.0)) / kScaleDoubt : 0;
      if (dice_.share(Use::kScale) < std::exp(-deviations * deviations / 2)) {
        return scale;
      }
    }
    return best_case(1).at(1) > ceiling ? scale_for(ceiling) : 1;
  }

  const Scene& scene_;
  const Work& work_;
  Dice dice_;
  Future future_;
  std::vector<Stretch> levels_;
  std::vector<double> luck_;
  bool has_unseen_ = false;
};

}  // namespace

double Future::chance(std::uint32_t step, std::int64_t turn, double tasks) const {
  const double spread = steps[step].spread / std::sqrt(tasks);
  return LogNormal{1, spread}.at(
      tabled_quantile(scramble(salt + step * 0x10001 + static_cast<std::uint64_t>(turn))));
}

bool is_doubtful(const Work::Step& step) {
  return !step.belief || !step.is_counted || step.belief->doubt > kDoubtful;
}

std::vector<Future> draw_futures(const Scene& scene, int count) {
  std::vector<Future> futures;
  for (int index = 0; index < count; ++index) {
    futures.push_back(
        Drawing(scene, Dice(index, count), scramble(static_cast<std::uint64_t>(index) + 1)).draw());
  }
  return futures;
}

}  // namespace limber::policy
