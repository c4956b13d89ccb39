#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "store/journal.hpp"
#include "store/state_folder.hpp"
#include "wire/codec.hpp"

namespace limber::runtime {

/// Asks a job's coordinator while there is one, and its journal when there is none. It holds neither between
/// calls, so a slow reader is in nobody's way.
class JobClient {
 public:
  explicit JobClient(store::JobFolder folder) : folder_(std::move(folder)) {}

  /// A job whose coordinator died is interrupted.
  Result<JobStatus> status() const;
  /// Calls `visit` for each task that the query selects, until it fails.
  Result<> each_task(TaskQuery query, const std::function<Result<>(const TaskReport&)>& visit) const;
  Result<std::vector<TaskReport>> tasks(const TaskQuery& query) const;
  /// Returns when the job's workers are gone. A job that has already ended stays as it is.
  Result<JobStatus> cancel() const;
  Result<std::vector<DecisionRecord>> decisions() const;

  // These give nothing if there is no coordinator.
  Result<std::optional<JobStatus>> change(const wire::AskChange& change) const;
  Result<std::optional<std::string>> why_waiting(const std::string& step, Position position) const;

 private:
  /// Nothing if there is no coordinator.
  Result<std::optional<wire::Reply>> ask(const wire::Request& request) const;
  Result<JobStatus> cancel_without_coordinator() const;

  store::JobFolder folder_;
};

/// Waits a moment for a coordinator that is just ending.
Result<store::CoordinatorLock> lock_job(const store::JobFolder& folder);

}  // namespace limber::runtime
