#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/problem.hpp"
#include "model/records.hpp"
#include "model/status.hpp"

namespace limber::store {

/// How a job was asked for: its options by name, as they were typed. Values hold any bytes.
using Settings = std::map<std::string, std::string>;

/// What `resume` runs again, besides steps whose definition changed.
struct Rerun {
  bool failed = false;
  std::optional<StepIndex> from;
};

struct SavedSteps {
  /// One for each of Job::steps.
  std::vector<StepKey> keys;
  /// Steps that had results, and start afresh.
  std::vector<StepIndex> restarted;
};

/// What repair() could not read.
struct Loss {
  std::filesystem::path original;
  std::int64_t results_kept = 0;
  /// Unknown if the tally went too.
  std::optional<std::int64_t> results_lost;
};

/// Jobs, their items, what came of them, and the workers. One thread at a time may use it. What a method has
/// written is on disk when it returns, and a method that fails has written nothing.
class Journal {
 public:
  /// Of each job, and short enough that all fit in one message.
  static constexpr std::int64_t kMostDecisions = 5'000;
  static constexpr std::size_t kLongestReason = 1'200;

  static Result<Journal> create(const std::filesystem::path& file);
  /// Changes no byte of a journal that is damaged or of a later version. Waits a few seconds for another
  /// process to let go.
  static Result<Journal> open(const std::filesystem::path& file);
  /// If the journal is damaged, sets it aside unchanged and puts all that can be read in a new one, in
  /// which every worker has ended. Gives nothing for a sound journal. If too little is left to resume, it
  /// fails, says what is lost, and leaves the files as they are.
  static Result<std::optional<Loss>> repair(const std::filesystem::path& file);

  Journal(Journal&& other) noexcept;
  Journal& operator=(Journal&& other) noexcept;
  ~Journal();

  /// Counts a coordinator's start, from 1.
  Result<std::uint32_t> begin_epoch();

  /// Adds the job, or brings it up to date for `resume`. A step keeps its key and results unless its
  /// definition changed, it is `rerun.from`, or it depends on a step that is new or starts afresh.
  Result<SavedSteps> save_job(JobId id, const Job& job, const Settings& settings, const Rerun& rerun,
                              Time now, const Goal& goal = {});
  Result<Settings> settings(JobId id);
  /// Adds to the job's settings, or replaces those of the same names.
  Result<> amend_settings(JobId id, const Settings& changes);

  /// Makes these the step's items. A task that it had in any earlier listing keeps its serial and its result.
  /// `source` says where the items came from.
  Result<Listing> list_items(StepKey step, const SharedItems& items, const std::string& source);
  /// The items last listed from `source` for a step of this name, under any of its keys; else null.
  Result<SharedItems> earlier_items(JobId id, const std::string& step, const std::string& source);

  /// One transaction. A second result for a task is dropped.
  Result<> commit(std::span<const Record> records, std::span<const JobStatus> statuses);

  /// As last committed. Before any commit: running, with the steps of save_job() and no tasks.
  Result<JobStatus> status(JobId id);
  /// The same with the tasks counted anew, for results that were committed without a status.
  Result<JobStatus> recounted_status(JobId id);
  /// In the order of their ids.
  Result<std::vector<WorkerRecord>> workers();
  /// The oldest first. Where some are no longer kept, an entry at the front says how many.
  Result<std::vector<DecisionRecord>> decisions(JobId id);
  /// Covers the job's present steps and items. A page may be shorter than the limit, to keep it within a
  /// message; only an empty one is the last. An unknown step or position is a problem.
  Result<std::vector<TaskReport>> tasks(const TaskQuery& query);

 private:
  struct State;
  explicit Journal(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace limber::store
