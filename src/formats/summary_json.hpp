#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/status.hpp"

// What `--json` prints. Bytes that are not UTF-8 become U+FFFD.
namespace limber::formats {

std::string_view state_name(JobState state);

/// The summary. `ticket` is where workers started by hand get theirs, while the job runs.
std::string summary_json(const JobStatus& status, const std::optional<std::string>& ticket = {});

struct TaskOutput {
  std::string out;
  std::string err;
};

std::string task_json(const TaskReport& task, const std::optional<TaskOutput>& output = {});

}  // namespace limber::formats
