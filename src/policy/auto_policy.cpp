#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "policy/built_in.hpp"
#include "policy/supply.hpp"

namespace limber::policy {
namespace {

/// While tasks wait and no worker is asked for, those that run may turn out slower than was thought.
constexpr Duration kShortestReview = 100ms;
constexpr int kReviewsInBoot = 4;
/// So that a release is over before the next unit of time is billed.
constexpr Duration kReleaseMargin = 1s;

using Opening = Supply::Opening;

bool is_free_for(const Pool& pool, const Demand& demand) {
  const auto type = best_type(pool, demand, 1);
  return type && pool.types[*type].hourly_price == Money{};
}

class Review {
 public:
  explicit Review(const Outlook& outlook)
      : outlook_(outlook), supply_(outlook, proposal_), promised_(outlook.workers.size()) {
    for (std::size_t index = 0; index < outlook.workers.size(); ++index) {
      promised_[index].resize(outlook.workers[index].running.size());
    }
  }

  Proposal decide() && {
    for (const Demand& demand : outlook_.runnable) {
      provide_for(demand);
    }
    make_room(outlook_, proposal_);
    release_the_useless();
    return std::move(proposal_);
  }

 private:
  void provide_for(const Demand& demand) {
    std::vector<Opening> openings;
    std::int64_t lacking = supply_.pack(demand, openings);
    const auto has_room = [this](PoolIndex pool) { return supply_.has_room(pool); };
    if (lacking == 0 || std::ranges::none_of(demand.pools, has_room)) {
      return;
    }
    const std::vector<Opening> endings = promise_endings(demand);
    const bool only_free = has_free_pool(demand);

    for (const PoolIndex pool : demand.pools) {
      if (lacking == 0 || !has_room(pool) ||
          (only_free && !is_free_for(*outlook_.pools[pool].spec, demand))) {
        continue;
      }
      const Duration boot = outlook_.pools[pool].boot;
      const std::int64_t waiting = still_waiting(demand, openings, endings, outlook_.now + boot);
      if (waiting < lacking) {
        review_by(outlook_.now + std::max(boot / kReviewsInBoot, kShortestReview));
      }
      if (waiting > 0) {
        const std::int64_t slots =
            supply_.launch(demand, pool, std::min(waiting, lacking), why(demand, waiting, pool));
        openings.push_back({.slots = slots, .at = outlook_.now + boot});
        lacking -= slots;
      }
    }
  }

  /// The slots that running tasks will leave, of those that no other demand has counted on.
  std::vector<Opening> promise_endings(const Demand& demand) {
    std::vector<Opening> endings;
    for (std::size_t index = 0; index < outlook_.workers.size(); ++index) {
      const WorkerView& worker = outlook_.workers[index];
      if (!demand.allows(worker.pool)) {
        continue;
      }
      for (std::size_t lane = 0; lane < worker.running.size() && std::ssize(endings) < demand.tasks; ++lane) {
        const RunningTask& task = worker.running[lane];
        if (task.ends && !promised_[index][lane] && task.reserved.holds(demand.needs)) {
          promised_[index][lane] = true;
          endings.push_back({.slots = task.reserved.slots_for(demand.needs), .at = *task.ends});
        }
      }
    }
    return endings;
  }

  /// How many of the tasks will not have started by `when`. A task of unknown length is taken to be long.
  static std::int64_t still_waiting(const Demand& demand, const std::vector<Opening>& openings,
                                    const std::vector<Opening>& endings, Time when) {
    const auto starts = [&](const Opening& opening) {
      const bool repeats = demand.duration && when > opening.at;
      const std::int64_t turns = repeats ? (when - opening.at) / std::max(*demand.duration, Duration{1}) : 0;
      return opening.slots * (1 + std::min(turns, demand.tasks));
    };
    std::int64_t waiting = demand.tasks;
    // A worker that is on its way is supply, even if a new one would overtake it.
    for (const Opening& opening : openings) {
      waiting -= starts(opening);
    }
    for (const Opening& ending : endings) {
      waiting -= ending.at <= when ? starts(ending) : 0;
    }
    return waiting;
  }

  bool has_free_pool(const Demand& demand) const {
    return std::ranges::any_of(demand.pools, [&](PoolIndex index) {
      if (index >= outlook_.pools.size()) {
        return false;
      }
      const PoolView& pool = outlook_.pools[index];
      return pool.spec->max > 0 && !pool.is_failing && is_free_for(*pool.spec, demand);
    });
  }

  std::string why(const Demand& demand, std::int64_t waiting, PoolIndex pool) const {
    const std::string length =
        demand.duration ? fmt::format(", at about {} each,", duration_text(*demand.duration)) : "";
    const PoolView& view = outlook_.pools[pool];
    return fmt::format("{} of {}{} would {}", count_text(waiting, "task"), demand.step, length,
                       view.spec->boot > Duration{} ? "still wait after a boot of " + duration_text(view.boot)
                                                    : "wait for a slot");
  }

  void release_the_useless() {
    const std::vector<bool> awaited = awaited_workers();
    for (std::size_t index = outlook_.workers.size(); index-- > 0;) {
      const WorkerView& worker = outlook_.workers[index];
      if (!worker.may_release || !worker.running.empty() || supply_.is_used(index)) {
        continue;
      }
      const Duration boot = outlook_.pools[worker.pool].boot;
      if (awaited[index]) {
        review_by(outlook_.now + std::max(boot / kReviewsInBoot, kShortestReview));
        if (waits_until(worker) > outlook_.now) {
          review_by(waits_until(worker));
        }
      } else {
        proposal_.releases.push_back({.worker = worker.id,
                                      .why = worker.is_booting ? "no longer needed before it had booted"
                                                               : "nothing to run within a boot time"});
      }
    }
  }

  /// The workers that upcoming tasks may use in time.
  std::vector<bool> awaited_workers() const {
    std::vector<bool> awaited(outlook_.workers.size());
    std::vector<Resources> spare;
    std::vector<std::size_t> busy_first;
    for (std::size_t index = 0; index < outlook_.workers.size(); ++index) {
      spare.push_back(outlook_.workers[index].size);
      busy_first.push_back(index);
    }
    std::stable_partition(busy_first.begin(), busy_first.end(),
                          [this](std::size_t index) { return !outlook_.workers[index].running.empty(); });

    for (const Demand& demand : outlook_.upcoming) {
      std::int64_t left = std::min(demand.tasks, demand.room);
      for (auto index = busy_first.begin(); index != busy_first.end() && left > 0; ++index) {
        const std::int64_t slots = std::min(spare[*index].slots_for(demand.needs), left);
        if (slots > 0 && can_wait_for(outlook_.workers[*index], demand)) {
          spare[*index] -= demand.needs * slots;
          left -= slots;
          awaited[*index] = true;
        }
      }
    }
    return awaited;
  }

  bool can_wait_for(const WorkerView& worker, const Demand& demand) const {
    if (!demand.allows(worker.pool)) {
      return false;
    }
    if (!worker.running.empty()) {
      return std::ranges::all_of(
          worker.running, [&](const RunningTask& task) { return !task.ends || *task.ends <= demand.from; });
    }
    return !worker.may_release || demand.is_imminent || demand.from < waits_until(worker);
  }

  /// To wait longer would cost more than to boot again, so a wrong guess wastes at most a boot time.
  Time waits_until(const WorkerView& worker) const {
    return std::max(worker.free_since + outlook_.pools[worker.pool].boot, worker.paid_until - kReleaseMargin);
  }

  void review_by(Time when) { proposal_.review_at = std::min(proposal_.review_at, when); }

  const Outlook& outlook_;
  Proposal proposal_;
  Supply supply_;
  /// For each running task of each worker.
  std::vector<std::vector<bool>> promised_;
};

}  // namespace

Proposal AutoPolicy::propose(const Outlook& outlook) {
  return Review(outlook).decide();
}

}  // namespace limber::policy
