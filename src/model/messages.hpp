#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/ids.hpp"
#include "model/items.hpp"
#include "model/job.hpp"
#include "model/outcome.hpp"

// What the coordinator and a worker say to each other. Within one connection nothing is lost or reordered.
namespace limber {

/// One try at one task.
struct Attempt {
  AttemptId id{};
  /// A lane is one task's worth of a worker's resources, named after its first attempt. Attempts in a lane
  /// run one after another, so prefetching into it never raises the number that run at once.
  AttemptId lane{};
  TaskKey task;
  /// From 1, as in LIMBER_ATTEMPT.
  int number = 1;
  Resources reserved;

  bool operator==(const Attempt&) const = default;
};

/// A step as a worker knows it.
struct StepDefinition {
  StepKey key{};
  JobId job{};
  std::string name;
  Recipe recipe;
  /// Items::columns.
  std::vector<std::string> columns;

  bool operator==(const StepDefinition&) const = default;
};

/// From the coordinator to a worker.
namespace order {

/// The answer to a Hello.
struct Welcome {
  WorkerId worker{};
  Duration lease{};

  bool operator==(const Welcome&) const = default;
};

/// Comes before the step's first Assign on each connection.
struct Define {
  std::shared_ptr<const StepDefinition> step;

  bool operator==(const Define& other) const { return *step == *other.step; }
};

struct Assign {
  Attempt attempt;
  Position position = 0;
  Item item;

  bool operator==(const Assign&) const = default;
};

/// Give back all that has not started.
struct Recall {
  bool operator==(const Recall&) const = default;
};

struct Stop {
  AttemptId attempt{};

  bool operator==(const Stop&) const = default;
};

/// These results are on disk, or not wanted: forget them.
struct Acknowledge {
  std::vector<AttemptId> attempts;

  bool operator==(const Acknowledge&) const = default;
};

/// No more work will come: answer with Drained once nothing runs.
struct Drain {
  bool operator==(const Drain&) const = default;
};

/// Stop what still runs, and exit.
struct Dismiss {
  std::string why;

  bool operator==(const Dismiss&) const = default;
};

/// The answer to a worker's heartbeat, which renews its lease.
struct Heartbeat {
  bool operator==(const Heartbeat&) const = default;
};

}  // namespace order

using Order = std::variant<order::Welcome, order::Define, order::Assign, order::Recall, order::Stop,
                           order::Acknowledge, order::Drain, order::Dismiss, order::Heartbeat>;

/// From a worker to the coordinator.
namespace report {

/// The first message on each connection.
struct Hello {
  /// None for a worker that was started by hand; the coordinator knows it again by `instance`.
  std::optional<WorkerId> worker;
  /// Random, and the same for the life of the process.
  std::string instance;
  std::string host;
  Resources size;
  /// Running, or ended and not yet acknowledged, in the order that they started.
  std::vector<Attempt> held;
  /// How long it can still run tasks, if its machine has a walltime or is being taken back.
  std::optional<Duration> life_left;
  /// How long it has been up. Some pools bill from then, though it could not call.
  Duration age{};

  bool operator==(const Hello&) const = default;
};

/// Sent again on each new connection, until it is acknowledged.
struct Finished {
  Attempt attempt;
  Outcome outcome;

  bool operator==(const Finished&) const = default;
};

/// These never started, and never will here.
struct GaveBack {
  std::vector<AttemptId> attempts;

  bool operator==(const GaveBack&) const = default;
};

struct Drained {
  bool operator==(const Drained&) const = default;
};

/// The worker was told to end by someone else. It stops its tasks, reports them, and then says Drained.
struct Leaving {
  bool operator==(const Leaving&) const = default;
};

/// Its machine is being taken back. Tasks can run for this long; then it leaves.
struct Expiring {
  Duration life_left{};

  bool operator==(const Expiring&) const = default;
};

struct Heartbeat {
  bool operator==(const Heartbeat&) const = default;
};

}  // namespace report

using Report = std::variant<report::Hello, report::Finished, report::GaveBack, report::Drained,
                            report::Leaving, report::Expiring, report::Heartbeat>;

}  // namespace limber
