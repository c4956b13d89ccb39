#pragma once

#include <filesystem>
#include <string_view>

#include "model/problem.hpp"
#include "model/site.hpp"

namespace limber::formats {

/// `machine` is this machine's usable cores and memory, from which a local pool takes its defaults.
Result<Site> read_site_file(const std::filesystem::path& file, Resources machine);

/// The same for text that is said to come from `file`.
Result<Site> parse_site(std::string_view text, const std::filesystem::path& file, Resources machine);

}  // namespace limber::formats
