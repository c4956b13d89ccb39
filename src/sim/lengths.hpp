#pragma once

#include <cstdint>
#include <memory>

#include "sim/simulation.hpp"

namespace limber::sim {

/// A recorded length is used exactly. Any other is drawn around the item's time in the earlier run, or else
/// the step's mean there, or else its `estimate`. It depends only on the seed, the step and the position, so
/// every policy and every attempt meets the same task.
TrueWork true_work(std::shared_ptr<const Workload> workload, const Experience* earlier, std::uint64_t seed);

}  // namespace limber::sim
