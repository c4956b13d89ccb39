#include "policy/opening.hpp"

#include <algorithm>
#include <numeric>

#include "estimate/belief.hpp"

namespace limber::policy {
namespace {

/// In boot times: a launch is made this much early, so that one look-ahead serves several.
constexpr double kLead = 0.05;
/// In boot times: how long it takes until a later look-ahead finds that there are too few workers, and until
/// one that waits for news gets it.
constexpr double kUsualDelay = 0.7;
constexpr double kDelayForNews = 0.25;
/// In boot times: how long the first tasks run before they say anything.
constexpr double kFirstNews = 0.25;
/// A task that runs says more once it is older by this share.
constexpr double kNewsOfAge = 0.25;
/// In loss. The futures flatter waiting, since in them the news is complete.
constexpr double kLeastGainOfWaiting = 0.005;

Course::Opening opening_in(const Scene& scene, const Forecast& forecast, const Course& course) {
  Course::Opening opening{std::vector<int>(scene.kinds.size()), std::vector<bool>(scene.crews.size())};
  const double lead = scene.quickest_boot * kLead + estimate::kShortestSeconds;
  for (const Tenure& tenure : forecast.tenures) {
    if (tenure.crew) {
      opening.keeps[*tenure.crew] =
          !tenure.is_surplus && (tenure.first_batch || course.is_eager) && !scene.crews[*tenure.crew].is_busy;
    } else if (tenure.is_planned && tenure.requested <= lead) {
      opening.launches[tenure.kind] += tenure.workers;
    }
  }
  return opening;
}

int launches_in(const Course::Opening& opening) {
  return std::accumulate(opening.launches.begin(), opening.launches.end(), 0);
}

std::int64_t workers_in(const Scene& scene, const Course::Opening& opening) {
  std::int64_t workers = launches_in(opening);
  for (std::size_t crew = 0; crew < opening.keeps.size(); ++crew) {
    workers += opening.keeps[crew] ? std::ssize(scene.crews[crew].workers) : 0;
  }
  return workers;
}

/// While no task runs, nothing can be learned of an unseen step.
double blind_seconds(const Scene& scene) {
  if (!scene.loads.empty() || scene.cpus_at_hand > 0 || !scene.work.has_unseen_step()) {
    return 0;
  }
  double first_ready = scene.quickest_boot;
  for (const Scene::Crew& crew : scene.crews) {
    const double boot = scene.sources[scene.kinds[crew.kind].pool].boot;
    first_ready = std::clamp(boot - crew.booting_for.value_or(boot), 0.0, first_ready);
  }
  return first_ready + kFirstNews * scene.quickest_boot;
}

/// Nothing if there is no doubt for news to settle.
std::optional<double> seconds_to_news(const Scene& scene) {
  std::optional<double> soonest;
  for (const Work::Step& step : scene.work.steps) {
    if (is_doubtful(step) && step.oldest_age > 0) {
      soonest = std::min(soonest.value_or(kForever), kNewsOfAge * step.oldest_age);
    }
  }
  return soonest || !scene.work.has_unseen_step() ? soonest : blind_seconds(scene);
}

void try_waiting(Planner& planner, Course course, Trial& best) {
  Course::Opening& opening = course.opening.value();
  opening.news_in =
      std::max(seconds_to_news(planner.scene()).value_or(0), kDelayForNews * planner.scene().quickest_boot);
  // Someone must bring the news.
  const int least = planner.scene().crews.empty() ? 1 : 0;
  double bar = best.loss - kLeastGainOfWaiting;
  while (launches_in(opening) > least) {
    int& most = *std::ranges::max_element(opening.launches);
    most /= 2;
    Trial trial = planner.attempt(course);
    if (trial.loss < bar) {
      bar = trial.loss;
      best = std::move(trial);
    }
  }
}

}  // namespace

Trial with_best_opening(Planner& planner, const Trial& trial) {
  const Scene& scene = planner.scene();
  std::vector<std::pair<std::int64_t, Course::Opening>> openings;
  for (const Forecast& forecast : trial.forecasts) {
    Course::Opening opening = opening_in(scene, forecast, trial.course);
    opening.news_in = std::max(blind_seconds(scene), kUsualDelay * scene.quickest_boot);
    openings.emplace_back(workers_in(scene, opening), std::move(opening));
  }
  std::ranges::stable_sort(openings, {}, [](const auto& opening) { return opening.first; });
  const auto& [usual_workers, usual] = openings[openings.size() / 2];
  Course course = trial.course;
  course.opening = usual;
  const bool may_wait = launches_in(usual) > 0 && scene.quickest_boot > 0 && seconds_to_news(scene);
  if (usual_workers == openings.back().first && !may_wait) {
    return {course, trial.forecasts, trial.loss};
  }
  Trial best = planner.attempt(course);
  if (may_wait) {
    try_waiting(planner, course, best);
  }
  std::int64_t last_tried = usual_workers;
  for (const std::size_t place : {openings.size() * 3 / 4, openings.size() * 7 / 8, openings.size() - 1}) {
    if (openings[place].first > std::exchange(last_tried, openings[place].first)) {
      course.opening = openings[place].second;
      if (Trial more = planner.attempt(course); more.loss < best.loss) {
        best = std::move(more);
      }
    }
  }
  return best;
}

}  // namespace limber::policy
