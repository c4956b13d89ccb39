#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "fleet/fleet.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// A budget that is nearly used up is reviewed this often.
inline constexpr Duration kBudgetReviewGap = 500ms;
/// Beyond its expected end, for a task to be reported and its worker to go.
inline constexpr Duration kTimeToWindDown = 2s;

/// How long a worker with this lease may still cost money, if the coordinator dies before its next review.
Duration lease_reserve(Duration lease);

/// The tasks of a job that are ready and may run on a paid worker.
struct Backlog {
  std::int64_t cpus = 0;
  /// The mean, at speed 1. A task of which nothing is known counts as none.
  Duration length{};
  /// Each of their steps has a finished task to go by.
  bool is_measured = true;

  /// How much longer each of so many workers is kept if they are started, on average.
  Duration time_on(std::int64_t workers, int cpus_each) const;
};

Backlog backlog_of(const scheduling::Workflow& workflow, const Site& site);

/// What one job has spent and is bound to spend, at one instant. Each sum visits all of its paid workers.
class Accounts {
 public:
  struct Stake {
    const fleet::Worker* worker = nullptr;
    /// When its running tasks should have ended. Now, if it has none.
    Time busy_until;
    /// The cpu time that ending it now would throw away.
    Duration work_at_risk{};
    bool is_busy = false;
    /// It gets no new task.
    bool is_leaving = false;
  };

  Accounts(const fleet::Fleet& fleet, const scheduling::Scheduler& scheduler, JobId job, Time now);

  /// Its paid workers that still cost money, those with the least to lose first.
  std::vector<Stake>& stakes() { return stakes_; }
  /// Those of them that take new tasks or will, and their mean size.
  int staying() const { return staying_; }
  int cpus_each() const { return cpus_each_; }

  /// The most that the bill can be, if every worker ended now.
  Money spent() const;
  Money spent(const Stake& stake) const;
  /// The bill, if every worker stayed for `ahead` and then the coordinator died. The budget holds this.
  Money reserved(Duration ahead) const;
  Money reserved(const Stake& stake, Duration ahead) const;
  /// Beyond that, should the terminations that are not yet confirmed be refused.
  Money in_doubt() const { return in_doubt_; }
  /// As reserved(), if running tasks are finished as well, and those that are leaving go when they have.
  Money planned(Duration ahead) const;
  Money planned(const Stake& stake, Duration ahead) const;

  /// What is settled, and the `cost` of each stake.
  template <typename Cost>
  Money sum(Cost cost) const {
    __int128 total = settled_.millionths;
    for (const Stake& stake : stakes_) {
      total += cost(stake).millionths;
    }
    return {static_cast<std::int64_t>(std::min<__int128>(total, std::numeric_limits<std::int64_t>::max()))};
  }

 private:
  Time now_;
  Money settled_;
  Money in_doubt_;
  std::vector<Stake> stakes_;
  int staying_ = 0;
  int cpus_each_ = 1;
};

}  // namespace limber::engine
