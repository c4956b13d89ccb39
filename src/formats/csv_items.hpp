#pragma once

#include <string>
#include <vector>

#include "formats/input.hpp"
#include "model/items.hpp"

namespace limber::formats {

/// One item from each row below the header. A column whose name differs from one in `wanted` only in letter
/// case takes that name. A file without rows gives no items, and the wanted columns.
Items read_csv(Input& input, const std::vector<std::string>& wanted);

}  // namespace limber::formats
