#pragma once

#include <string>

#include "formats/yaml_value.hpp"
#include "model/job.hpp"

namespace limber::formats {

const KeySet& step_keys();

/// One member of `steps`, except for `after` and `after_each`, which take all the steps to resolve.
Step read_step(const Value& value, const std::string& folder);

}  // namespace limber::formats
