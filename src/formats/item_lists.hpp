#pragma once

#include <string>

#include "formats/input.hpp"
#include "model/job.hpp"

namespace limber::formats {

/// One item from each line or NUL-separated entry, read block by block.
Table read_list(Input& input, ItemFile::Kind kind);

/// The paths that match, spelt as in the pattern and sorted bytewise. A relative pattern starts at `folder`.
Table read_glob(const std::string& pattern, const std::string& folder);

}  // namespace limber::formats
