#pragma once

#include "cli/commands.hpp"

namespace limber::cli {

/// `limber simulate`. The workload is setting::kJobFile, whatever its format.
Result<Exit> simulate(const Arguments& arguments);

}  // namespace limber::cli
