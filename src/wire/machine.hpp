#pragma once

#include <filesystem>
#include <string>

#include "model/units.hpp"

namespace limber::wire {

/// What this process may use: the machine's cpus and memory, cut down by the affinity mask and by the limits
/// of its cgroups and their ancestors. A cpu quota is rounded up. `proc` is where procfs is mounted.
Resources usable_resources(const std::filesystem::path& proc = "/proc");

/// What a worker offers unless told otherwise: the same, less a tenth of the memory, so that the worker runs
/// short before the machine does.
Resources offered_resources();

std::string host_name();

}  // namespace limber::wire
