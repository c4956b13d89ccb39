#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/ids.hpp"
#include "model/job.hpp"
#include "model/outcome.hpp"
#include "model/site.hpp"

// What the engine asks to have journalled, and what it is handed back after a restart. The numbers of the
// enumerations are stored.
namespace limber {

/// What an attempt meant for its task. A task has at most one attempt that is kDone or kFailed: its result.
enum class Verdict {
  kDone = 0,
  kFailed = 1,
  /// It failed, and used up a retry.
  kRetry = 2,
  /// It runs again at no cost: it was stopped, or lost its worker, or `resume --failed` set it aside.
  kRerun = 3,
};

struct AttemptRecord {
  TaskKey task;
  int number = 1;
  Verdict verdict = Verdict::kDone;
  WorkerId worker{};
  Time ended;
  Outcome outcome;
  /// What the next attempt reserves, if that is more than the step's `memory`; otherwise 0.
  Bytes raised_memory = 0;

  bool operator==(const AttemptRecord&) const = default;
};

/// Written before the launch, and again, whole, at each change.
struct WorkerRecord {
  WorkerId id{};
  /// The job that pays for it.
  JobId job{};
  std::string pool;
  /// Empty for a worker that was started by hand.
  std::string provider;
  /// The provider's name for the machine, once known; Hello::instance for a worker started by hand.
  std::string provider_id;
  std::string host;
  /// Copied, so that an edit of the site file does not change what was already spent.
  MachineType type;
  Billing billing;
  Duration lease{};
  Time requested;
  std::optional<Time> ready;
  /// When it was released or lost.
  std::optional<Time> ended;
  /// The provider refused it, so it costs nothing.
  bool refused = false;
  /// It is known that no machine is left.
  bool gone = false;
  std::string why_requested;
  std::string why_ended;
};

/// One change of a pool's size, or of what the job is held to, for `limber why`.
struct DecisionRecord {
  JobId job{};
  Time when;
  /// Empty where no pool changed.
  std::string pool;
  int change = 0;
  /// Workers booting or ready, afterwards.
  int size = 0;
  std::string why;

  bool operator==(const DecisionRecord&) const = default;
};

using Record = std::variant<AttemptRecord, WorkerRecord, DecisionRecord>;

/// What earlier attempts left to a task that has no result yet.
struct Setbacks {
  /// The highest attempt number recorded.
  int attempts = 0;
  int retries_used = 0;
  Bytes raised_memory = 0;
  /// Under this coordinator; not stored.
  int workers_lost = 0;

  bool operator==(const Setbacks&) const = default;
};

/// A step's items as just read, matched with what the journal knows of them.
struct Listing {
  SharedItems items;
  /// By position. Empty where every serial equals its position.
  std::vector<Serial> serials;
  /// Tasks that have their result.
  std::vector<Position> done;
  std::vector<Position> failed;
  std::map<Position, Setbacks> setbacks;
  /// The mean wall time of the tasks that are done.
  std::optional<Duration> mean_wall;
  /// What each task reads, by position, or empty. A size counts as known only once its task is ready.
  std::vector<Bytes> input_sizes;

  Serial serial_at(Position position) const { return serials.empty() ? position : serials[position]; }
};

}  // namespace limber
