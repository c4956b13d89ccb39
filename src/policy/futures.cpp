#include "policy/futures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "estimate/log_normal.hpp"
#include "policy/dice.hpp"
#include "policy/unseen_steps.hpp"
#include "policy/urgency.hpp"

namespace limber::policy {
namespace {

using estimate::LogNormal;
using estimate::normal_quantile;
using Use = Dice::Use;

/// The correlation of one step's error with that of the whole job.
constexpr double kCommonDoubt = 0.5;
constexpr double kDoubtful = 0.17;

class Drawing {
 public:
  Drawing(const Scene& scene, Dice dice, std::uint64_t salt) : scene_(scene), work_(scene.work), dice_(dice) {
    future_.salt = salt;
  }

  Future draw() && {
    draw_boots();
    draw_levels();
    draw_luck();
    const double scale = unseen_scale(scene_, dice_, levels_, luck_);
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
        levels_.push_back(unseen_level(work_, step, guess, own, dice_.normal(Use::kAge, key_of(index))));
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

  const Scene& scene_;
  const Work& work_;
  Dice dice_;
  Future future_;
  std::vector<Stretch> levels_;
  std::vector<double> luck_;
};

}  // namespace

double Future::chance(std::uint32_t step, std::int64_t turn, double tasks) const {
  const double spread = steps[step].spread / std::sqrt(tasks);
  return LogNormal{1, spread}.at(
      tabled_quantile(scramble(salt + std::uint64_t{step} * 0x10001 + static_cast<std::uint64_t>(turn))));
}

bool is_doubtful(const Work::Step& step) {
  return !step.belief || !step.is_counted || step.belief->doubt > kDoubtful;
}

std::vector<Future> draw_futures(const Scene& scene, int count) {
  std::vector<Future> futures;
  futures.reserve(count);
  for (int index = 0; index < count; ++index) {
    futures.push_back(
        Drawing(scene, Dice(index, count), scramble(static_cast<std::uint64_t>(index) + 1)).draw());
  }
  return futures;
}

}  // namespace limber::policy
