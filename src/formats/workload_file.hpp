#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/problem.hpp"
#include "model/workload.hpp"

namespace limber::formats {

enum class WorkloadFormat { kJobFile, kWorkflowRecord, kBatchLog, kTrace };

/// By the file's ending, in any letter case. Refuses a round profile and a packed file.
Result<WorkloadFormat> format_of(const std::filesystem::path& file);

struct WorkloadFile {
  /// Of a job file, some steps may still have an ItemFile.
  Workload workload;
  /// What the user should know of how it was read.
  std::vector<std::string> notes;
};

/// A job file, a workflow record or a batch log.
Result<WorkloadFile> read_workload(const std::filesystem::path& file);

}  // namespace limber::formats
