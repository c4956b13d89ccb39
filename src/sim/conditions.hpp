#pragma once

#include <optional>

#include "model/machines.hpp"
#include "sim/random.hpp"

// What the simulated world is like, beyond what a site says. All of it may change in mid-run.
namespace limber::sim {

struct Delays {
  Duration message = 1ms;
  Duration commit = 3ms;
  Duration provider = 2ms;
  /// A listing takes this much longer for each machine in it.
  Duration listed_machine{};
  /// pilot::Settings::gather_time.
  Duration gather = 8ms;
};

struct Faults {
  enum class Launches {
    kWork,
    kAreRefused,
    /// The machine starts, but the call times out.
    kAreNotAnswered,
    /// The call times out, and nothing starts.
    kAreLost,
    /// The machine starts, and its worker does not.
    kNeverCall,
    /// The worker starts, and cannot reach the coordinator.
    kCannotReach,
    /// The machine starts, and is gone before its worker calls.
    kVanish,
  };

  Launches launches = Launches::kWork;
  /// How many launches go that way. The rest work.
  Chance faulty_launches = kAlways;
  launch::Refused refusal{"the queue is closed"};
  /// A launch is refused while this many of the pool's machines have yet to start.
  std::optional<int> most_queued;

  /// A listing that fails shows nothing, or only some of the machines.
  Chance failed_listings = 0;
  /// They show nothing, and claim to be complete.
  bool listings_are_empty = false;
  Duration listing_age{};
  Chance refused_terminations = 0;

  /// A connection keeps its order, so a late message holds up those behind it, and a lost one breaks it.
  Chance late_messages = 0;
  Chance lost_messages = 0;
  Duration longest_delay = 20s;
};

}  // namespace limber::sim
