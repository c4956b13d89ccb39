#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

#include "model/units.hpp"

namespace limber::worker {

/// The resident memory of each process group. If the sum is above `limit`, groups of several processes are
/// counted again the slow way, in which a shared page is divided among those that share it.
std::map<pid_t, Bytes> memory_of_groups(const std::vector<pid_t>& groups, Bytes limit);

}  // namespace limber::worker
