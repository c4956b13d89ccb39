#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/ids.hpp"
#include "model/site.hpp"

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
  /// The earliest that the first of them can be ready.
  Time from;
  /// Only the reading of its items stands in the way.
  bool is_imminent = false;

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

struct RunningTask {
  Resources reserved;
  std::optional<Time> ends;
};

struct WorkerView {
  WorkerId id{};
  PoolIndex pool = 0;
  Resources size;
  Resources free;
  bool is_booting = false;
  /// Not if it was started by hand, or is one of a pool's `initial` workers and still booting.
  bool may_release = true;
  /// When it became idle; for one that is booting, when it should be ready.
  Time free_since;
  /// Keeping an idle one until then costs nothing more.
  Time paid_until;
  std::vector<RunningTask> running;

  bool is_idle() const { return !is_booting && running.empty(); }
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
  /// How many more tasks each job may run at once.
  std::map<JobId, std::int64_t> job_room;
};

}  // namespace limber::policy
