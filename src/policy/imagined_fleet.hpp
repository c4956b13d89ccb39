#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "policy/course.hpp"
#include "policy/futures.hpp"
#include "policy/scene.hpp"

namespace limber::policy {

/// The workers of one course in one future. A new one appears when a task needs it, and is billed from a boot
/// time before.
class ImaginedFleet {
 public:
  struct Unit : Tenure {
    Resources free;
    std::int64_t tasks = 0;
    double ready = 0;
    double idle_since = 0;
    double paid_to = 0;
    /// Billed for having been asked for at all.
    double billed_at_once = 0;
    /// It starts no task that would end later.
    double ends_at = kForever;
    /// It is paid for until then, used or not; kForever is until its first task.
    double kept_to = 0;
    /// Billed for its successors, beyond the time that they run tasks.
    double billed_between = 0;
    bool is_held = false;
    bool is_gone = false;
    bool is_listed = false;
  };

  /// Tasks that want a slot.
  struct Wish {
    std::uint32_t shape = 0;
    double length = 0;
    /// Of this shape, and their cpu-seconds.
    std::int64_t ready_tasks = 0;
    double backlog = 0;
    /// Nobody can know to ask for a worker before then.
    double foreseen_at = 0;
  };

  ImaginedFleet(const Scene& scene, const Future& future, const Course& course);

  const std::vector<Unit>& units() const { return units_; }
  /// How many such tasks the unit has room for.
  std::int64_t room_on(std::uint32_t index, Resources needs) const;
  /// The fullest unit with room, or else a new one. Lowers `retry_at` to when there may be one.
  std::optional<std::uint32_t> provide(const Wish& wish, double now, double& retry_at);
  /// Returns what they take up.
  Resources occupy(std::uint32_t index, Resources needs, std::int64_t tasks);
  void note_start(std::uint32_t index, std::uint32_t batch, double now);
  void vacate(std::uint32_t index, Resources taken, std::int64_t tasks, double now);
  /// Lets the unit stand for a line of successors too, each of which runs tasks for `used` seconds. Returns
  /// how long that takes.
  double renew(std::uint32_t index, std::int64_t lives, double used);
  /// Lets the size grow to about that many cpus of speed 1.
  void widen(double cpus, double now);
  /// Of speed 1: those that it has, and those that it may come to.
  double cpus() const { return cpus_; }
  double most_cpus() const;
  /// `last_start` is when the job's last task began.
  Forecast settle(double last_start, double end);

 private:
  using Tier = Scene::Tier;

  /// Lengths that differ by less are the same.
  static constexpr double kInstant = 1e-6;
  /// In boot times: how long a worker that an opening launches or keeps is paid for, if it gets no task.
  static constexpr double kLeastStay = 0.7;

  static std::size_t place_of(Tier tier) { return static_cast<std::size_t>(tier); }

  struct Widening {
    int size = 0;
    double at = 0;
  };

  /// Places in a pool that are free from then on.
  struct Vacancy {
    double at = 0;
    int places = 0;
  };

  struct Filling {
    std::uint32_t unit = 0;
    std::uint32_t shape = 0;
    double at = 0;
  };

  void add_crews();
  void add_opening();
  std::uint32_t add(std::uint32_t kind, int workers, double requested);
  void enter(Unit unit);
  void dismiss(Unit& unit, double when);
  double paid_until(const Unit& unit, double when) const;
  double leaves_at(const Unit& unit) const;
  std::optional<std::uint32_t> fullest(const Wish& wish, double now);
  std::optional<std::uint32_t> open(const Wish& wish, double now, double& retry_at);
  int allowance(const Scene::Kind& kind, int size) const;
  bool serves(const Wish& wish, double now) const;
  bool dismiss_useless(const Wish& wish, double now);
  double earliest_request(std::uint32_t kind, const Wish& wish) const;
  std::array<double, 5> rank(std::uint32_t index, const Wish& wish) const;
  double cost_seconds(const Unit& unit, double until) const;
  double budget_needed() const;

  const Scene& scene_;
  const Future& future_;
  const Course& course_;
  std::vector<Unit> units_;
  /// Those that may have room.
  std::vector<std::uint32_t> listed_;
  /// Workers by pool and by tier, and launches by pool.
  std::vector<int> in_pool_;
  std::array<int, 3> in_tier_{};
  std::vector<int> launched_;
  /// By pool, the earliest first.
  std::vector<std::deque<Vacancy>> vacancies_;
  std::vector<Widening> widenings_;
  std::optional<Filling> filling_;
  double cpus_ = 0;
  int workers_ = 0;
  int peak_ = 0;
};

}  // namespace limber::policy
