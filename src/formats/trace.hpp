#pragma once

#include <string>

#include "model/job.hpp"
#include "model/notices.hpp"

namespace limber::formats {

/// The notice as a line of the trace, with its line end; empty for one that the trace leaves out. `at` counts
/// from the job's start.
std::string trace_line(Duration at, const Notice& notice, const Job& job);

}  // namespace limber::formats
