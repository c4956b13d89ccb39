#pragma once

#include <map>
#include <vector>

#include "model/records.hpp"

namespace limber::sim {

/// What outlives a coordinator.
class Journal {
 public:
  void write(const Record& record);
  /// Stores the items, and matches them with what is known of the step.
  Listing list_items(StepKey step, const SharedItems& items);

  const std::vector<AttemptRecord>& attempts() const { return attempts_; }
  const std::map<WorkerId, WorkerRecord>& workers() const { return workers_; }
  const std::vector<DecisionRecord>& decisions() const { return decisions_; }
  /// Only the items and their serials; null if the step was never reached.
  const Listing* last_listing(StepKey step) const;

 private:
  struct StoredStep {
    /// The latest is last.
    std::vector<Listing> listings;
    Serial fresh_serial = 0;
  };

  void add_results(StepKey step, Listing& listing) const;

  std::vector<AttemptRecord> attempts_;
  std::map<WorkerId, WorkerRecord> workers_;
  std::vector<DecisionRecord> decisions_;
  std::map<StepKey, StoredStep> steps_;
};

}  // namespace limber::sim
