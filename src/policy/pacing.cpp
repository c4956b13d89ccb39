#include "policy/pacing.hpp"

#include <algorithm>

namespace limber::policy {
namespace {

constexpr std::int64_t kCreditForTask = 100;
constexpr std::int64_t kMostCredit = 4'000'000;
/// How many look-aheads there may be in the time that is left: for small news, and with no credit.
constexpr int kLooksForProgress = 100;
constexpr int kLooksWithoutCredit = 30;
/// How many of them try other courses.
constexpr int kSearchesNearby = 12;
constexpr int kSearchesOfAll = 2;

std::int64_t tasks_left_in(const Outlook& outlook) {
  std::int64_t count = 0;
  for (const auto* demands : {&outlook.runnable, &outlook.upcoming}) {
    for (const Demand& demand : *demands) {
      count += demand.tasks;
    }
  }
  for (const WorkerView& worker : outlook.workers) {
    count += worker.tasks;
  }
  return count;
}

}  // namespace

std::vector<Pacing::PoolState> Pacing::states_of(const Outlook& outlook) {
  std::vector<PoolState> states;
  for (const PoolView& pool : outlook.pools) {
    states.push_back({std::min(pool.spec->max, pool.workers + pool.room), pool.is_failing, pool.offers});
  }
  return states;
}

Time Pacing::due(const Outlook& outlook, const Plan& plan) const {
  const std::int64_t ended = last_.tasks_left - tasks_left_in(outlook);
  // The horizon may be a wild guess, so pauses are also held to a share of what has passed.
  const Duration span = std::min(plan.horizon, 4 * (outlook.now - first_) + 1s);
  const bool has_new_idler = std::ranges::any_of(outlook.workers, [&](const WorkerView& worker) {
    return worker.is_idle() && worker.free_since >= last_.at && !plan.partings.contains(worker.id) &&
           (worker.free_since > last_.at || ended != 0);
  });
  const auto is_missed = [&](const WorkerView& worker) { return !plan.partings.contains(worker.id); };
  const bool has_lost_worker = std::cmp_less(std::ranges::count_if(outlook.workers, is_missed), workers_);

  Time when = plan.review_at;
  if (has_new_idler || has_lost_worker || ended < 0 || outlook.runnable.size() > runnable_steps_ ||
      states_of(outlook) != pools_) {
    when = outlook.now;
  } else if (ended > 0) {
    when = std::min(when, last_.at + span / kLooksForProgress);
  }
  const bool has_credit = credit_ + kCreditForTask * std::max<std::int64_t>(ended, 0) > 0;
  return has_credit ? when : std::max(when, last_.at + span / kLooksWithoutCredit);
}

Depth Pacing::depth(const Outlook& outlook, const Plan& plan, std::size_t seen_steps) const {
  const std::int64_t left = tasks_left_in(outlook);
  const Duration to_deadline = outlook.goal.deadline.value_or(outlook.now) - outlook.now;
  const Duration span = to_deadline > Duration{} ? std::min(plan.horizon, to_deadline) : plan.horizon;
  const auto is_stale = [&](const Mark& mark, int searches) {
    return outlook.now - mark.at > span / searches || std::abs(mark.tasks_left - left) > left / searches;
  };
  if (states_of(outlook) != pools_ || is_stale(last_of_all_, kSearchesOfAll)) {
    return Depth::kAll;
  }
  return seen_steps != seen_steps_ || is_stale(last_nearby_, kSearchesNearby) ? Depth::kNearby
                                                                              : Depth::kCheck;
}

void Pacing::on_started(const Outlook& outlook, std::size_t seen_steps) {
  const std::int64_t left = tasks_left_in(outlook);
  first_ = pools_.empty() ? outlook.now : first_;
  credit_ =
      std::min(kMostCredit, credit_ + kCreditForTask * std::max<std::int64_t>(last_.tasks_left - left, 0));
  last_ = {outlook.now, left};
  pools_ = states_of(outlook);
  seen_steps_ = seen_steps;
  runnable_steps_ = outlook.runnable.size();
}

void Pacing::on_ended(const Outlook& outlook, const Plan& plan) {
  credit_ = std::max(credit_ - plan.effort, -kMostCredit);
  last_nearby_ = plan.depth >= Depth::kNearby ? last_ : last_nearby_;
  last_of_all_ = plan.depth == Depth::kAll ? last_ : last_of_all_;
  workers_ = static_cast<std::size_t>(std::ranges::count_if(
      outlook.workers, [&](const WorkerView& worker) { return !plan.partings.contains(worker.id); }));
}

}  // namespace limber::policy
