#pragma once

#include <vector>

#include "model/job.hpp"
#include "model/records.hpp"

namespace limber::runtime {

/// For Listing::input_sizes: the sizes of each task's own `inputs`, or else of the file that a glob gave it.
/// Empty for a step of over 10,000 tasks, if a task that has yet to run lacks its files, or if the file
/// system is too slow to tell in a moment.
std::vector<Bytes> measure_inputs(const Job& job, StepIndex index, const Listing& listing);

}  // namespace limber::runtime
