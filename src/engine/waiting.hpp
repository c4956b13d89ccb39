#pragma once

#include <string>

#include "fleet/fleet.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

/// One sentence on what holds a task back, or else on what has become of it. A problem if the job has no such
/// task.
Result<std::string> why_waiting(const Site& site, const scheduling::Scheduler& scheduler,
                                const fleet::Fleet& fleet, TaskRef task, Time now);

}  // namespace limber::engine
