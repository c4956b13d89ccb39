#pragma once

#include "cli/commands.hpp"

namespace limber::cli {

/// `limber plan`. The job file or record is setting::kJobFile.
Result<Exit> plan(const Arguments& arguments);

}  // namespace limber::cli
