#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/status.hpp"

// What `--json` prints. Bytes that are not UTF-8 become U+FFFD.
namespace limber::formats {

std::string_view state_name(JobState state);

/// The summary. `ticket` is where workers started by hand get theirs, while the job runs.
std::string summary_json(const JobStatus& status, const std::optional<std::string>& ticket = {});

/// The summary of a simulation, with those of the other policies under `compared`.
std::string compared_json(const JobStatus& status, const std::vector<JobStatus>& others);

/// `limber why`. Each `t` counts from `started`, as in the trace.
std::string decisions_json(JobId job, Time started, const std::vector<DecisionRecord>& decisions);

/// `limber why --task`.
std::string waiting_json(JobId job, const std::string& task, const std::string& why);

struct TaskOutput {
  std::string out;
  std::string err;
};

std::string task_json(const TaskReport& task, const std::optional<TaskOutput>& output = {});

}  // namespace limber::formats
