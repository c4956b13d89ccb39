#include "estimate/belief.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/log_normal.hpp"

namespace limber::estimate {
namespace {

/// The prior spread counts for this many tasks.
constexpr double kPriorTasks = 3;
constexpr double kLeastSpread = 0.03;
constexpr double kMostSpread = 1.5;
/// Later tasks are never quite like earlier ones.
constexpr double kLeastDoubt = 0.02;
constexpr int kRounds = 12;
constexpr std::size_t kMostCohorts = 24;

struct Cohort {
  Age age;
  double count = 0;
};

std::vector<Cohort> cohorts_of(std::vector<Age> running) {
  std::ranges::sort(running, {}, [](const Age& age) { return age.seconds / age.weight; });
  const std::size_t count = std::min(running.size(), kMostCohorts);
  std::vector<Cohort> cohorts(count);
  for (std::size_t index = 0; index < running.size(); ++index) {
    Cohort& cohort = cohorts[index * count / running.size()];
    cohort.count += 1;
    cohort.age.seconds += (running[index].seconds - cohort.age.seconds) / cohort.count;
    cohort.age.weight += (running[index].weight - cohort.age.weight) / cohort.count;
  }
  return cohorts;
}

/// Adds the running tasks to `evidence`. Returns how many finished ones they are worth.
double impute(const std::vector<Cohort>& cohorts, const Belief& belief, Evidence& evidence) {
  constexpr double kTooYoung = 0.02;
  double worth = 0;
  for (const auto& [age, count] : cohorts) {
    const double so_far = std::max(age.seconds, kShortestSeconds);
    const LogNormal curve = LogNormal{belief.level * age.weight, belief.spread}.widened_for(so_far);
    if (const double outlasted = 1 - share_above(curve.z_of(so_far)); outlasted > kTooYoung) {
      // The cap keeps one stuck task from making its whole step look endless.
      const double mean =
          std::min(curve.moment_above(so_far, 1), 2 * std::max(so_far, belief.level * age.weight));
      evidence.add(count, mean, std::min(curve.moment_above(so_far, 2), 2 * mean * mean), age.weight);
      worth += count * outlasted * outlasted;
    }
  }
  return worth;
}

double spread_of(const Evidence& all, double worth, double prior_spread) {
  const double level = all.length / all.weight;
  const double squares = level * level * all.weight_squared;
  const double relative =
      std::max(0.0, (all.length_squared - 2 * level * all.length_by_weight) / squares + 1);
  const double freedom = std::max(worth - 1, 0.0);
  const double variance =
      (kPriorTasks * prior_spread * prior_spread + freedom * std::log1p(relative)) / (kPriorTasks + freedom);
  return std::clamp(std::sqrt(variance), kLeastSpread, kMostSpread);
}

/// A prior that the tasks contradict gives way, however sure it was.
Belief combine(const Belief& prior, const Belief& seen) {
  const double gap = std::log(seen.level / prior.level);
  const double own = seen.doubt * seen.doubt;
  const double before = std::max(prior.doubt * prior.doubt, gap * gap - 2 * own);
  const double share = before / (before + own);
  return {prior.level * std::exp(share * gap), std::sqrt(share * own), seen.spread};
}

}  // namespace

void Evidence::add(double count, double mean, double mean_square, double each_weight) {
  tasks += count;
  length += count * mean;
  weight += count * each_weight;
  length_squared += count * mean_square;
  length_by_weight += count * mean * each_weight;
  weight_squared += count * each_weight * each_weight;
}

Evidence Evidence::reweighted(double offset, double slope) const {
  return {.tasks = tasks,
          .length = length,
          .weight = offset * tasks + slope * weight,
          .length_squared = length_squared,
          .length_by_weight = offset * length + slope * length_by_weight,
          .weight_squared =
              offset * offset * tasks + 2 * offset * slope * weight + slope * slope * weight_squared};
}

std::optional<Belief> infer(const std::optional<Belief>& prior, const Evidence& done,
                            std::vector<Age> running) {
  if (!prior && done.tasks == 0) {
    return std::nullopt;
  }
  const double prior_spread = prior ? prior->spread : kUsualSpread;
  if (done.tasks == 0 && !running.empty()) {
    // Far younger tasks would be counted at what the prior says, which the oldest may have disproved.
    const auto relative = [](const Age& age) { return age.seconds / age.weight; };
    const double oldest = relative(std::ranges::max(running, {}, relative));
    std::erase_if(running, [&](const Age& age) { return relative(age) < oldest / 2; });
  }
  const std::vector<Cohort> cohorts = cohorts_of(std::move(running));
  Belief belief = prior ? *prior : Belief{.level = done.length / done.weight, .spread = prior_spread};

  // With no finished task to hold it, each round would only push the level further.
  const int rounds = cohorts.empty() || done.tasks == 0 ? 1 : kRounds;
  for (int round = 0; round < rounds; ++round) {
    Evidence all = done;
    const double worth = done.tasks + impute(cohorts, belief, all);
    if (worth == 0) {
      break;
    }
    const double spread = spread_of(all, worth, prior_spread);
    const Belief seen{all.length / all.weight, spread / std::sqrt(worth), spread};
    belief = prior ? combine(*prior, seen) : seen;

    // What was only imputed may be off by a good part of itself.
    const double firm = done.tasks > 0 ? done.length / done.weight : prior->level;
    const double imputed_share = 1 - done.tasks / all.tasks;
    belief.doubt = std::hypot(belief.doubt, imputed_share * std::min(std::log(belief.level / firm), 2.0) / 3);
  }
  belief.doubt = std::max(belief.doubt, kLeastDoubt);
  return belief;
}

}  // namespace limber::estimate
