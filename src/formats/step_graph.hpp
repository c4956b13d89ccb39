#pragma once

#include <vector>

#include "formats/yaml_value.hpp"
#include "model/job.hpp"

namespace limber::formats {

/// Resolves `after` and `after_each` in the `values` that the steps were read from, and returns the steps
/// with each after its parents, and otherwise in the order given. Refuses unknown names and cycles.
std::vector<Step> link_steps(std::vector<Step> steps, const std::vector<Value>& values);

}  // namespace limber::formats
