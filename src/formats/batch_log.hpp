#pragma once

#include <cstdint>
#include <filesystem>

#include "model/problem.hpp"
#include "model/workload.hpp"

namespace limber::formats {

struct BatchLog {
  Workload workload;
  /// Jobs whose run time is unknown, as when they were cancelled in the queue.
  std::int64_t left_out = 0;
};

/// Reads the Standard Workload Format. Each job is a task that is named by its number, and arrives at its
/// submit time. Its step is its queue.
Result<BatchLog> read_batch_log(const std::filesystem::path& file);

}  // namespace limber::formats
