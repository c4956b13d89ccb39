#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace limber::policy {

/// A way to size the pools from now on: workers are added as tasks wait for them, up to a number, and each
/// goes when it has no use within a boot time.
struct Course {
  /// Which type is asked for.
  enum class Taste { kThrifty, kFastest, kSoonest };

  /// What is done at once, before it is known how the durations turn out.
  struct Opening {
    /// By kind.
    std::vector<int> launches;
    /// By crew, for those that run nothing.
    std::vector<bool> keeps;
    /// Seconds until a later look-ahead knows enough to ask for more workers.
    double news_in = 0;

    bool operator==(const Opening&) const = default;
  };

  /// The most workers at once, leaving out those at hand. Free ones fill it first.
  int size = 0;
  Taste taste = Taste::kThrifty;
  /// All of them are asked for now and wait for their first task, since nobody can tell when that will be
  /// ready.
  bool is_eager = false;
  /// No worker is added for a backlog that the others clear within this many boot times.
  double patience = 0;
  /// The size is raised when a doubtful step turns out long, as later look-aheads would raise it.
  bool adapts = true;
  /// Without one, each future has the opening that suits it.
  std::optional<Opening> opening;
};

/// The time from the request of some workers until their release.
struct Tenure {
  std::uint32_t kind = 0;
  int workers = 0;
  /// If they are there already.
  std::optional<std::uint32_t> crew;
  double requested = 0;
  double released = 0;
  /// The first task that they start, and when; and when they start their last.
  std::optional<std::uint32_t> first_batch;
  double first_start = 0;
  double last_start = 0;
  /// Not if they answer something that cannot be known yet.
  bool is_planned = true;
  /// Beyond the course's size, so they start only what ends in time that is paid for.
  bool is_surplus = false;
};

/// What a course comes to in one future.
struct Forecast {
  /// Not if some step can get no worker.
  bool is_complete = false;
  double time = 0;
  double money = 0;
  /// With the leases that the budget sets aside on the way.
  double budget_needed = 0;
  double free_seconds = 0;
  int peak = 0;
  std::vector<Tenure> tenures;
};

}  // namespace limber::policy
