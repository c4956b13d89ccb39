#pragma once

#include <string>

#include "fleet/fleet.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// The part of why_waiting() for a task that is ready, and that no limit of its job holds back.
std::string why_no_worker(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                          TaskRef task, Time now);

}  // namespace limber::engine
