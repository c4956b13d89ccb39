#include "policy/size_search.hpp"

#include <algorithm>
#include <bit>

namespace limber::policy {
namespace {

/// No size is tried below one whose loss is this much above the best.
constexpr double kHopeless = 3;
constexpr double kPlateau = 0.05;
constexpr double kSameLoss = 1e-9;
constexpr int kRefinements = 5;

}  // namespace

SizeSearch::SizeSearch(Planner& planner, const Course& first)
    : planner_(planner),
      best_(planner.attempt(first)),
      most_free_(planner.scene().most_paid > 0 ? planner.scene().most_free : 0) {}

Trial SizeSearch::over_all(Planner& planner, Course course, int most) {
  const Scene& scene = planner.scene();
  course.size = most;
  SizeSearch search(planner, course);
  const int useful = std::min(most, search.best_.peak() + search.most_free_);
  search.most_ = search.best_.course.size = useful;
  search.losses_[useful] = search.best_.loss;
  // Paid workers on top of the free ones, and then the free ones alone.
  const int base = useful > scene.most_free ? scene.most_free : 0;
  search.descend(base, useful - base);
  search.descend(0, base);
  search.attempt(scene.cpus_at_hand > 0 ? 0 : 1);
  return search.close_in();
}

Trial SizeSearch::nearby(Planner& planner, Course course, int most) {
  course.size = std::min(course.size, most);
  SizeSearch search(planner, course);
  search.most_ = most;
  search.losses_[course.size] = search.best_.loss;
  // Sizes that are too small often do equally badly, so it goes on upwards across a plateau.
  for (int size = course.size; size < search.most_ && search.losses_[size] < search.best_.loss + kPlateau;) {
    size = std::min(search.most_, std::max(1, 2 * size));
    search.attempt(size);
  }
  for (int size = course.size; size > 0 && size == search.best_.course.size;) {
    size /= 2;
    search.attempt(size);
  }
  return search.close_in();
}

void SizeSearch::attempt(int size) {
  if (size > most_ || losses_.contains(size)) {
    return;
  }
  Course course = best_.course;
  course.size = size;
  Trial trial = planner_.attempt(course);
  losses_[size] = trial.loss;
  most_ = trial.peak() + most_free_ < size ? size : most_;
  if (trial.loss < best_.loss + (size < best_.course.size ? kSameLoss : -kSameLoss)) {
    best_ = std::move(trial);
  }
}

void SizeSearch::descend(int from, int span) {
  attempt(from + span);
  for (auto step = static_cast<int>(std::bit_floor(static_cast<unsigned>(span))); step > 0; step /= 2) {
    const auto above = losses_.lower_bound(from + step);
    // Under a budget a size may do badly for being too large.
    if (planner_.scene().aim.budget || above == losses_.end() || above->second < best_.loss + kHopeless) {
      attempt(from + step);
    }
  }
}

Trial SizeSearch::close_in() {
  for (int round = 0; round < kRefinements; ++round) {
    const int size = best_.course.size;
    const auto at = losses_.find(size);
    const int below = at == losses_.begin() ? size : std::prev(at)->first;
    const int above = std::next(at) == losses_.end() ? size : std::next(at)->first;
    attempt((below + size + 1) / 2);
    attempt((size + above) / 2);
  }
  return std::move(best_);
}

}  // namespace limber::policy
