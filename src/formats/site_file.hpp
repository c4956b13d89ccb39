#pragma once

#include <filesystem>
#include <string_view>

#include "model/problem.hpp"
#include "model/site.hpp"

namespace limber::formats {

/// In a rehearsal, which is `simulate` or `plan`, a pool may have any provider, since none is called.
enum class SiteUse { kRun, kRehearsal };

/// `machine` is this machine's usable cores and memory, from which a local pool takes its defaults.
Result<Site> read_site_file(const std::filesystem::path& file, Resources machine,
                            SiteUse use = SiteUse::kRun);

/// The same for text that is said to come from `file`.
Result<Site> parse_site(std::string_view text, const std::filesystem::path& file, Resources machine,
                        SiteUse use = SiteUse::kRun);

}  // namespace limber::formats
