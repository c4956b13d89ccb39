#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/status.hpp"
#include "store/database.hpp"

namespace limber::store {

/// Answers Journal::tasks(), and remembers steps and items from one page to the next.
class TaskPages {
 public:
  std::vector<TaskReport> page(Database& database, const TaskQuery& query);

  /// Shares the items that the coordinator holds anyway.
  void on_listed(StepKey step, const Listing& listing);
  void on_job_saved(JobId job);

 private:
  const std::vector<StepStatus>& steps_of(Database& database, JobId job);
  /// With no items if the step was never listed.
  const Listing& listing_of(Database& database, StepKey step);

  std::map<JobId, std::vector<StepStatus>> steps_;
  std::map<StepKey, Listing> listed_;
  /// Pages come in the order of steps, so one listing from disk is enough.
  std::optional<StepKey> loaded_step_;
  Listing loaded_;
};

}  // namespace limber::store
