#pragma once

#include <filesystem>

#include "model/experience.hpp"
#include "model/job.hpp"
#include "model/problem.hpp"
#include "model/site.hpp"

namespace limber::formats {

/// `--earlier`: what a workflow record, a batch log or a trace says of the steps of `job`, which are matched
/// by name. It is a problem if none is. `site` gives the speeds of a trace's workers.
Result<Experience> read_earlier_run(const std::filesystem::path& file, const Job& job, const Site& site);

}  // namespace limber::formats
