#pragma once

#include <filesystem>
#include <string>

#include "model/units.hpp"

namespace limber::wire {

/// What this process may use: the machine's cpus and memory, cut down by the affinity mask and by the limits
/// of its cgroups and their ancestors. A cpu quota is rounded up. `proc` is where procfs is mounted.
Resources usable_resources(const std::filesystem::path& proc = "/proc");

std::string host_name();

}  // namespace limber::wire
