#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "policy/outlook.hpp"
#include "policy/work.hpp"

namespace limber::policy {

inline constexpr double kForever = std::numeric_limits<double>::infinity();

/// So that a release is over before the next unit of time is billed.
inline constexpr Duration kReleaseMargin = 1s;

inline Money money_of(double units) {
  return {std::llround(std::min(units, 1e12) * 1e6)};
}

/// Workers of a local pool that cost nothing and start at once are simply all used.
bool is_at_hand(const PoolView& pool);

/// All that the look-ahead starts from. It owns its data. Times are seconds from now, and money is in whole
/// units.
struct Scene {
  /// A fleet is followed worker by worker up to twice this size, and in crews beyond it.
  static constexpr int kGrain = 32;

  struct Source {
    int min = 0;
    int max = 0;
    double boot = 0;
    double boot_deviation = 0;
    double walltime = kForever;
    double billing_unit = 1;
    double least_billed = 0;
    bool bills_boot = true;
    /// That many launches in each period; 0 for any number.
    int launches = 0;
    double period = 0;
    double lease = 0;
    double boot_reserve = 0;
    bool is_failing = false;
    /// For now it gives fewer workers than its `max`.
    bool is_short = false;
  };

  enum class Tier { kAtHand, kFree, kPaid };

  /// One type of one pool.
  struct Kind {
    PoolIndex pool = 0;
    std::size_t type = 0;
    Resources size;
    double speed = 1;
    /// For each second.
    double price = 0;
    Tier tier = Tier::kAtHand;
    bool is_offered = false;
  };

  /// Workers that there are, taken as one.
  struct Crew {
    std::uint32_t kind = 0;
    std::vector<WorkerId> workers;
    /// Since its request, while it boots.
    std::optional<double> booting_for;
    bool is_busy = false;
    /// By the pool's `min`, or since it was started by hand.
    bool is_held = false;
    /// So near their end that successors may have been asked for.
    bool is_outgoing = false;
    double paid_to = 0;
    double ends_at = kForever;
  };

  /// Running tasks of one batch on one crew; past the last crew, on workers that are being released.
  struct Load {
    std::uint32_t batch = 0;
    std::uint32_t crew = 0;
    std::int64_t tasks = 0;
    double age = 0;
    double weight = 1;
  };

  /// Steps that go to the same workers under the same limit.
  struct Shape {
    Resources needs;
    std::int64_t max_parallel = 0;
    /// By kind: whether its workers can run the tasks.
    std::vector<bool> fits;
    /// The kinds that may be asked for.
    std::vector<std::uint32_t> offers;
    /// One that is not failing.
    bool has_free_pool = false;
  };

  struct Aim {
    std::optional<double> deadline;
    /// From when the deadline was set until it is due.
    double allowed = 0;
    std::optional<double> budget;
    Prefer prefer = Prefer::kPerformance;
    /// So far.
    double elapsed = 0;
    double spent = 0;
    double worker_seconds = 0;
  };

  /// `since` is when the deadline was set, or else the start.
  Scene(const Outlook& outlook, Work read, Time since);

  /// Booting or ready, leaving out those at hand.
  int held_workers() const;

  Work work;
  Aim aim;
  /// By pool, that of workers started by hand included.
  std::vector<Source> sources;
  std::vector<Kind> kinds;
  /// Those most worth keeping first.
  std::vector<Crew> crews;
  std::vector<Load> loads;
  std::vector<Shape> shapes;
  /// By place in Work::steps.
  std::vector<std::uint32_t> shape_of;
  /// The shape with the most tasks to start.
  std::uint32_t widest_shape = 0;
  /// How many workers the pools that fit some step allow.
  int most_free = 0;
  int most_paid = 0;
  /// Of the kinds on offer.
  double quickest_boot = 0;
  /// Of speed 1: of all workers at hand, and of the largest other one on offer.
  double cpus_at_hand = 0;
  double cpus_of_worker = 1;
  /// Of speed 1, with every worker that the site allows.
  double most_cpus = 1;
  /// Whether forecasts say what budget they need.
  bool counts_leases = false;

 private:
  void add_sources(const Outlook& outlook);
  std::uint32_t kind_of(const WorkerView& worker);
  void add_crews(const Outlook& outlook);
  void mark_outgoing();
  void add_loads();
  int most_workers(Tier tier) const;
  void sum_up();
  Shape shape_for(const Work::Step& step) const;
};

}  // namespace limber::policy
