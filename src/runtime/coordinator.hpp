#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "model/effects.hpp"
#include "policy/policy.hpp"
#include "runtime/step_items.hpp"
#include "store/journal.hpp"
#include "store/output_file.hpp"
#include "store/state_folder.hpp"

namespace limber::runtime {

/// An attempt that printed something, or did not end well.
struct NotableAttempt {
  TaskRef task;
  /// Only where it did not end well.
  std::string item;
  AttemptRecord attempt;
};

/// Follows a job. Called on the coordinator's loop, so it must not block.
class Watcher {
 public:
  virtual ~Watcher() = default;

  /// The job and its first items are on disk, and other commands can reach it.
  virtual void on_started(const JobStatus& status) = 0;
  virtual void on_notice(Time when, const Notice& notice) = 0;
  /// These are on disk, as is every task before `first_unsettled`.
  virtual void on_recorded(const std::vector<NotableAttempt>& attempts, TaskRef first_unsettled) = 0;
  /// Ten times a second. Returns false to have the job stopped.
  virtual bool on_progress(const JobStatus& status) = 0;
  virtual void on_interrupted(bool at_once, const JobStatus& status) = 0;
};

struct Submission {
  /// Already saved in the journal.
  event::JobSubmitted job;
  std::map<StepIndex, StepItems> first_items;
  Watcher* watcher = nullptr;
  /// As the last coordinator left it; nothing on a first run.
  std::optional<JobStatus> before;
};

/// The caller holds the folder's CoordinatorLock.
struct Premises {
  store::JobFolder folder;
  store::Journal& journal;
  store::OutputFile& output;
  Site site;
  std::unique_ptr<policy::Policy> policy;
  std::filesystem::path worker_program;
  /// When an earlier coordinator last wrote; nothing on a first run.
  std::optional<Time> last_alive;
};

struct JobEnding {
  JobStatus status;
  /// The journal could not be written, so the job was stopped.
  std::optional<Problem> breakdown;
  /// Tasks that were done, and are not in the journal for that reason.
  std::int64_t results_lost = 0;
  Experience experience;
};

/// Acts out the engine's effects until the job has ended and its workers are gone. A first SIGINT starts
/// nothing new; a second, or SIGTERM or SIGHUP, stops the running tasks.
Result<JobEnding> run_job(Premises premises, Submission submission);

/// Ends the workers that a dead coordinator left, keeping the results that they hold. Returns the job's bill.
Result<Bill> end_workers(Premises premises);

}  // namespace limber::runtime
