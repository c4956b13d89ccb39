#pragma once

#include <filesystem>
#include <string_view>

#include "model/job.hpp"
#include "model/problem.hpp"

namespace limber::formats {

/// Reads no item file and no glob. Problems name the file as it is given here.
Result<Job> read_job_file(const std::filesystem::path& file);

/// The same for text that is said to come from `file`.
Result<Job> parse_job(std::string_view text, const std::filesystem::path& file);

}  // namespace limber::formats
