#pragma once

#include <vector>

#include "model/appraisal.hpp"
#include "model/priorities.hpp"
#include "policy/work.hpp"

namespace limber::policy {

/// The middle of what an unseen step's tasks are taken to last, in seconds.
double guessed_level(const Work& work, double boot);

/// By batch; the highest starts first. It is the longest chain of work that hangs on the batch, but a first
/// task of each unseen step, and what leads to it, goes ahead of all, so that the plan soon rests on
/// measurements.
std::vector<double> urgencies(const Work& work, double boot);

/// The steps along the longest chain of work, and how long each takes at best on `cpus` of speed 1.
std::vector<Appraisal::Link> longest_chain(const Work& work, double cpus);

/// The same order, as the scheduler takes it.
std::vector<Priorities> priorities_of(const Work& work, const std::vector<double>& urgencies,
                                      const std::vector<std::pair<JobId, std::size_t>>& steps_in_job);

}  // namespace limber::policy
