#include "policy/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "estimate/log_normal.hpp"
#include "model/quantities.hpp"

namespace limber::policy {
namespace {

double usual_time(const Trial& trial) {
  return trial.quantile(&Forecast::time, 0.5);
}

/// `4,210 tasks of dock left at about 41s each`
std::string work_text(const Scene& scene, const Work::Step& step) {
  std::int64_t waiting = 0;
  double weight = 0;
  bool is_ready = false;
  for (const Work::Batch& batch : scene.work.batches) {
    if (&scene.work.steps[batch.step] == &step) {
      waiting += batch.waiting;
      weight += static_cast<double>(batch.waiting) * batch.weight;
      is_ready = is_ready || (batch.waiting > 0 && batch.after.empty());
    }
  }
  const std::string tasks =
      fmt::format("{} of {} {}", step.is_counted ? count_text(waiting, "task") : "the tasks", step.name,
                  is_ready ? "left" : "to come");
  if (step.belief) {
    return fmt::format(
        "{} at about {}{}", tasks,
        seconds_text(step.belief->level * weight / std::max(1.0, static_cast<double>(waiting))),
        waiting == 1 ? "" : " each");
  }
  return step.oldest_age >= 1
             ? fmt::format("{}, and none has ended after {}", tasks, seconds_text(step.oldest_age))
             : tasks + ", of unknown length";
}

/// What a number of workers is good for.
std::string aim_text(const Scene& scene, const Trial& trial) {
  const Scene::Aim& aim = scene.aim;
  if (aim.budget && aim.spent + trial.quantile(&Forecast::money, 0.5) > *aim.budget) {
    return "as many as the budget allows";
  }
  if (!aim.deadline) {
    return aim.budget ? "the fastest way within the budget" : "the best balance of time and cost";
  }
  if (trial.share_within(*aim.deadline) >= 0.5) {
    if (!scene.work.is_known()) {
      return "enough for the deadline until more steps have been timed";
    }
    return trial.peak() > std::max(trial.course.size, 1)
               ? "enough for the deadline until more tasks have been timed"
               : "the cheapest way to meet the deadline";
  }
  if (aim.prefer == Prefer::kCost) {
    return "as many as `prefer: cost` allows";
  }
  return aim.budget ? "as near to the deadline as the site and the budget allow"
                    : "as near to the deadline as it gets";
}

std::string workers_are(int count) {
  return count_text(count, "worker") + (count == 1 ? " is" : " are");
}

}  // namespace

std::string seconds_text(double seconds) {
  // Two digits are all that an estimate deserves.
  const double unit = seconds > 600 ? 60 : seconds > 100 ? 10 : seconds > 10 ? 1 : seconds > 1 ? 0.1 : 0.001;
  return duration_text(estimate::duration_of(std::max(unit, std::round(seconds / unit) * unit)));
}

std::string lateness_text(const Scene& scene, const Trial& trial) {
  return fmt::format("about {} after the deadline",
                     seconds_text(usual_time(trial) - scene.aim.deadline.value_or(0)));
}

const Work::Step& first_step_on(const Scene& scene, const Trial& trial, std::uint32_t kind) {
  std::vector<int> votes(scene.work.steps.size());
  for (const Forecast& forecast : trial.forecasts) {
    for (const Tenure& tenure : forecast.tenures) {
      if (!tenure.crew && tenure.kind == kind && tenure.first_batch &&
          tenure.requested <= scene.quickest_boot / 4) {
        votes[scene.work.batches[*tenure.first_batch].step] += tenure.workers;
      }
    }
  }
  return scene.work.steps[std::ranges::max_element(votes) - votes.begin()];
}

std::string why_launched(const Scene& scene, Planner& planner, const Trial& trial, const Trial& committed,
                         const Work::Step& step) {
  const std::string work = work_text(scene, step);
  const int held = scene.held_workers();
  const std::vector<int>& launches = committed.course.opening.value().launches;
  int after = held;
  for (std::size_t kind = 0; kind < launches.size(); ++kind) {
    after += scene.kinds[kind].tier == Scene::Tier::kAtHand ? 0 : launches[kind];
  }
  if (std::ranges::any_of(scene.crews, &Scene::Crew::is_outgoing)) {
    return work + "; a worker is near its end, and a successor needs time to boot";
  }
  if (scene.aim.deadline && scene.work.is_known() && !scene.crews.empty()) {
    const Trial without = planner.attempt({.size = held, .taste = trial.course.taste, .adapts = false});
    const std::string workers = held == 0 ? "no more workers" : count_text(held, "worker");
    if (usual_time(without) > *scene.aim.deadline) {
      return fmt::format("{}; with {} the job would end {}", work, workers, lateness_text(scene, without));
    }
    if (const double risk = 1 - without.share_within(*scene.aim.deadline); risk > 0) {
      return fmt::format("{}; with {} the risk of missing the deadline is {:.0f}%", work, workers,
                         100 * risk);
    }
  }
  return fmt::format("{}; {} {}", work, workers_are(after), aim_text(scene, trial));
}

std::string why_released(const Scene& scene, const Trial& trial, const Scene::Crew& crew, bool is_surplus) {
  if (crew.booting_for) {
    return "no longer needed before it had booted";
  }
  const Scene::Source& source = scene.sources[scene.kinds[crew.kind].pool];
  if (is_surplus && scene.kinds[crew.kind].tier == Scene::Tier::kPaid &&
      trial.course.size <= scene.most_free && (scene.most_free > 0 || scene.cpus_at_hand > 0)) {
    return "the free workers can do the rest";
  }
  if (is_surplus) {
    return fmt::format("{} now {}", workers_are(std::max(1, trial.course.size)), aim_text(scene, trial));
  }
  return source.billing_unit > std::max(source.boot, 1.0)
             ? fmt::format("nothing to run before its next {} is billed", seconds_text(source.billing_unit))
             : "nothing to run within a boot time";
}

}  // namespace limber::policy
