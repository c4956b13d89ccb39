#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/goal.hpp"
#include "model/ids.hpp"
#include "model/site.hpp"
#include "model/status.hpp"

namespace limber::scheduling {
class Scheduler;
}  // namespace limber::scheduling

namespace limber::policy {

/// Tasks of one step that reserve the same resources.
struct Demand {
  JobId job{};
  std::string_view step;
  Resources needs;
  /// Cheapest first. One past Outlook::pools stands for workers that were started by hand.
  std::span<const PoolIndex> pools;
  std::int64_t tasks = 0;
  /// How many more of them the step's `max_parallel` lets run at once.
  std::int64_t room = 0;
  std::optional<Duration> duration;
  /// They have outlasted a walltime, so `pools` are fewer than their step's.
  bool has_outlasted = false;

  bool allows(PoolIndex pool) const;
};

struct PoolView {
  const Pool* spec = nullptr;
  /// Booting or ready.
  int workers = 0;
  /// How many more are worth asking for.
  int room = 0;
  /// Its launches keep coming to nothing.
  bool is_failing = false;
  /// From request to ready: the mean, and the standard deviation.
  Duration boot{};
  Duration boot_deviation{};
  /// By place in Pool::types: not one that was out of capacity a short while ago.
  std::vector<bool> offers;
  /// The budget sets aside a worker's cost until `lease_reserve` from now, and while it boots at least until
  /// that long after `boot_reserve` from its request.
  Duration lease_reserve{};
  Duration boot_reserve{};
};

struct WorkerView {
  WorkerId id{};
  PoolIndex pool = 0;
  /// A place in Pool::types.
  std::size_t type = 0;
  Resources size;
  Resources free;
  int tasks = 0;
  bool is_booting = false;
  /// Not if it was started by hand, or is one of a pool's `initial` workers and still booting.
  bool may_release = true;
  Time requested;
  /// When it became idle; for one that is booting, when it should be ready.
  Time free_since;
  /// Keeping it until then costs no more than letting it go now.
  Time paid_until;
  /// When it stops its tasks, for its walltime or because its machine is taken back.
  Time ends_at = kNever;

  bool is_idle() const { return !is_booting && tasks == 0; }
};

/// All that a policy may know. It is valid only during the call that it is passed to.
struct Outlook {
  Time now;
  std::vector<PoolView> pools;
  /// Those that take new tasks or will: the ready ones, then the booting ones, each oldest first.
  std::vector<WorkerView> workers;
  /// Tasks that could start now, prefetched ones included.
  std::vector<Demand> runnable;
  /// Tasks that still wait for others.
  std::vector<Demand> upcoming;
  /// Tasks are still to arrive, of which nothing may be known.
  bool expects_more = false;
  /// The jobs that may still start a task, and how many more each may run at once.
  std::map<JobId, std::int64_t> job_room;
  /// Of those jobs together: the first deadline, and the sum of the budgets if each has one.
  Goal goal;
  Bill bill;
  /// For a closer look at the tasks.
  const scheduling::Scheduler* scheduler = nullptr;

  /// Whether the worker could run one of the tasks, now or once it has room.
  bool can_run(const WorkerView& worker, const Demand& demand) const;
};

}  // namespace limber::policy
