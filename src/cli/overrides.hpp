#pragma once

#include <optional>

#include "cli/settings.hpp"
#include "model/job.hpp"

namespace limber::cli {

/// The options that override a job's file.
struct Overrides {
  std::optional<int> jobs;
  std::optional<int> retries;
  std::optional<int> halt;
  std::optional<Duration> timeout;
  std::optional<Bytes> max_output;
};

Result<Overrides> read_overrides(const store::Settings& settings);

void apply(const Overrides& overrides, Job& job);

}  // namespace limber::cli
