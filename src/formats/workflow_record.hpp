#pragma once

#include <filesystem>

#include "model/problem.hpp"
#include "model/workload.hpp"

namespace limber::formats {

/// Reads WfFormat 1.5. Tasks of one step that differ in `coreCount` become separate steps of one name.
Result<Workload> read_workflow_record(const std::filesystem::path& file);

}  // namespace limber::formats
