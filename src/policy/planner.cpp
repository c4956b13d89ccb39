#include "policy/planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "policy/size_search.hpp"
#include "policy/urgency.hpp"

namespace limber::policy {
namespace {

/// In loss: what a change of course must gain.
constexpr double kLeastGain = 0.002;
/// Without a deadline the loss is mostly time, which so few futures show less surely than cost.
constexpr double kLeastGainInTime = 0.02;
constexpr double kLeastGainOfEagerness = 0.02;
/// In boot times.
constexpr double kPatience = 0.5;
constexpr int kFutures = 32;

int futures_for(const Scene& scene) {
  const std::size_t size = scene.work.batches.size() + scene.loads.size();
  return size > 2'000 || scene.held_workers() > 8 * Scene::kGrain ? kFutures / 2 : kFutures;
}

double work_seconds_in(const std::vector<Future>& futures) {
  std::vector<double> sums;
  sums.reserve(futures.size());
  for (const Future& future : futures) {
    sums.push_back(std::accumulate(future.steps.begin(), future.steps.end(), 0.0,
                                   [](double sum, const Future::Step& step) { return sum + step.work; }));
  }
  std::ranges::sort(sums);
  return sums[sums.size() / 2];
}

void keep_better(Trial& best, Trial other, double by) {
  if (other.loss < best.loss - by) {
    best = std::move(other);
  }
}

}  // namespace

double Trial::quantile(double Forecast::*what, double share) const {
  std::vector<double> values;
  for (const Forecast& forecast : forecasts) {
    values.push_back(forecast.*what);
  }
  std::ranges::sort(values);
  return values[std::min(values.size() - 1,
                         static_cast<std::size_t>(share * static_cast<double>(values.size())))];
}

double Trial::mean(double Forecast::*what) const {
  double sum = 0;
  for (const Forecast& forecast : forecasts) {
    sum += forecast.*what;
  }
  return sum / static_cast<double>(forecasts.size());
}

double Trial::share_within(double seconds) const {
  const auto count =
      std::ranges::count_if(forecasts, [&](const Forecast& forecast) { return forecast.time <= seconds; });
  return static_cast<double>(count) / static_cast<double>(forecasts.size());
}

int Trial::peak() const {
  return std::ranges::max_element(forecasts, {}, &Forecast::peak)->peak;
}

Planner::Planner(const Scene& scene)
    : scene_(scene),
      urgencies_(policy::urgencies(scene.work, scene.quickest_boot)),
      futures_(draw_futures(scene, futures_for(scene))),
      drawing_effort_(std::ssize(futures_) * (std::ssize(scene.work.batches) + 2 * std::ssize(scene.loads)) +
                      4 * std::ssize(scene.work.running)),
      rollout_(scene, urgencies_),
      merit_(scene, work_seconds_in(futures_)) {}

Trial Planner::attempt(const Course& course) {
  Trial trial{.course = course};
  for (const Future& future : futures_) {
    trial.forecasts.push_back(rollout_.play(future, course));
  }
  trial.loss = merit_.mean_loss(trial.forecasts);
  return trial;
}

std::vector<Course> Planner::variations(const Course& course) const {
  std::vector<Course> courses;
  const auto differ = [this](const auto& trait) {
    return std::ranges::any_of(
        scene_.kinds, [&](const Scene::Kind& kind) { return trait(kind) != trait(scene_.kinds[0]); });
  };
  const auto vary = [&](Course::Taste taste) {
    if (taste != course.taste) {
      courses.emplace_back(course).taste = taste;
    }
  };
  vary(Course::Taste::kThrifty);
  if (differ([](const Scene::Kind& kind) { return kind.speed; })) {
    vary(Course::Taste::kFastest);
  }
  if (differ([this](const Scene::Kind& kind) { return scene_.sources[kind.pool].boot; })) {
    vary(Course::Taste::kSoonest);
  }
  if (scene_.quickest_boot > 0) {
    courses.emplace_back(course).patience = course.patience > 0 ? 0 : kPatience;
  }
  return courses;
}

Trial Planner::search(int most) {
  most = std::min(most, scene_.most_free + scene_.most_paid);
  Trial best = SizeSearch::over_all(*this, {}, most);
  for (const Course& course : variations(best.course)) {
    keep_better(best, SizeSearch::nearby(*this, course, most), kLeastGain);
  }
  if (scene_.aim.budget && scene_.aim.deadline &&
      best.quantile(&Forecast::budget_needed, 1) > *scene_.aim.budget - scene_.aim.spent) {
    keep_better(best, SizeSearch::over_all(*this, {.taste = best.course.taste, .adapts = false}, most),
                kLeastGain);
  }
  try_eagerness(best, most);
  return best;
}

Trial Planner::adjust(Trial followed, int most) {
  most = std::min(most, scene_.most_free + scene_.most_paid);
  Course start = followed.course;
  start.is_eager = false;
  Trial best = SizeSearch::nearby(*this, start, most);
  for (const Course& course : variations(best.course)) {
    keep_better(best, attempt(course), kLeastGain);
  }
  try_eagerness(best, most);
  return better_of(std::move(best), std::move(followed), most);
}

Trial Planner::better_of(Trial found, Trial followed, int most) const {
  if (followed.course.size <= most) {
    keep_better(found, std::move(followed), scene_.aim.deadline ? -kLeastGain : -kLeastGainInTime);
  }
  return found;
}

Trial Planner::or_widest(Trial trial, int most) {
  if (!scene_.aim.deadline && !scene_.aim.budget) {
    Course widest = trial.course;
    widest.size = std::min({most, scene_.most_free + scene_.most_paid, trial.course.size * 3 / 2 + 1});
    if (Trial wide = attempt(widest); wide.peak() < widest.size && wide.peak() > trial.peak()) {
      keep_better(trial, std::move(wide), -2 * kLeastGainInTime);
    }
  }
  return trial;
}

void Planner::try_eagerness(Trial& best, int most) {
  if (scene_.work.has_unseen_step() && scene_.aim.deadline && best.share_within(*scene_.aim.deadline) < 1 &&
      scene_.quickest_boot > 0) {
    const Course eager{.size = best.course.size, .taste = best.course.taste, .is_eager = true};
    keep_better(best, SizeSearch::nearby(*this, eager, std::min(most, best.peak())), kLeastGainOfEagerness);
  }
}

Trial Planner::fastest() {
  const Course most{.size = scene_.most_free + scene_.most_paid, .adapts = false};
  Trial best = attempt(most);
  for (const Course& course : variations(most)) {
    if (Trial trial = attempt(course); trial.mean(&Forecast::time) < best.mean(&Forecast::time)) {
      best = std::move(trial);
    }
  }
  return best;
}

}  // namespace limber::policy
