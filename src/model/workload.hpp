#pragma once

#include <vector>

#include "model/job.hpp"

namespace limber {

/// What a record says of one step's tasks, by position.
struct RecordedStep {
  /// On a worker of speed 1. No policy is shown them.
  std::vector<Duration> lengths;
  /// Each is empty where the record does not say.
  std::vector<Bytes> input_sizes;
  std::vector<Bytes> output_sizes;
};

/// What is simulated. Every step's items are given: none is an ItemFile.
struct Workload {
  Job job;
  /// By place in Job::steps. Where there are no `lengths`, they are drawn around what the policy is told.
  std::vector<RecordedStep> steps;
};

}  // namespace limber
