#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "model/experience.hpp"
#include "model/job.hpp"
#include "model/machines.hpp"
#include "model/messages.hpp"
#include "model/problem.hpp"
#include "model/records.hpp"
#include "model/status.hpp"

namespace limber {

/// One authenticated connection from a worker. Never used twice by one coordinator.
enum class LinkId : std::uint64_t {};

/// All that can happen to the engine.
namespace event {

/// The time in Effects::wake_at has come. Decisions are made on ticks, so that one pass serves many events.
struct Tick {};

/// A job that is in the journal, and fits the site.
struct JobSubmitted {
  JobId id{};
  std::shared_ptr<const Job> job;
  std::vector<StepKey> keys;
  /// Of its first run.
  Time started;
  Duration elapsed_before{};
  /// `resume --failed`: a failure that a worker has kept from before is no result either.
  bool reruns_failed = false;
  Goal goal;
  /// Null on a first run.
  std::shared_ptr<const Experience> experience;
};

struct GoalChanged {
  JobId job{};
  Goal goal;
};

/// A `min` above it is lowered with it.
struct MaxChanged {
  PoolIndex pool = 0;
  int max = 0;
};

/// The answer to effect::RunSearch.
struct SearchEnded {};

/// The answer to effect::ListItems. The listing is on disk.
struct ItemsListed {
  JobId job{};
  StepIndex step = 0;
  Result<Listing> listing;
};

/// Start nothing new.
struct StopAsked {
  JobId job{};
  JobState as = JobState::kInterrupted;
  /// Stop the running tasks too.
  bool at_once = false;
};

struct Heard {
  LinkId link{};
  Report report;
};

struct LinkClosed {
  LinkId link{};
};

struct Launched {
  WorkerId worker{};
  LaunchResult result;
};

struct MachinesListed {
  PoolIndex pool = 0;
  Inventory inventory;
};

struct TerminationFailed {
  PoolIndex pool = 0;
  std::string why;
};

}  // namespace event

using Event =
    std::variant<event::Tick, event::JobSubmitted, event::ItemsListed, event::StopAsked, event::Heard,
                 event::LinkClosed, event::Launched, event::MachinesListed, event::TerminationFailed,
                 event::GoalChanged, event::MaxChanged, event::SearchEnded>;

}  // namespace limber
