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

/// Where the value of a top key is written, for a mistake that shows only later. It reads the file again, so
/// of a pipe it gives just the name.
Place place_in_job_file(const std::filesystem::path& file, std::string_view key);

}  // namespace limber::formats
