#pragma once

#include <string>

#include "model/job.hpp"
#include "model/problem.hpp"

namespace limber::formats {

/// Reads the glob or file of a step whose `each` is an ItemFile. A problem points into the item file where
/// the mistake is there, and otherwise at the step's `each`. A glob that matches nothing is a problem; a
/// file without items is not.
Result<SharedItems> read_items(const Step& step);

/// Whether that file does not exist, or that glob matches nothing.
bool items_are_absent(const Step& step);

/// Reads a list, of any kind but a glob or CSV, from a descriptor such as standard input.
Result<SharedItems> read_items(int descriptor, const std::string& name, ItemFile::Kind kind);

/// Refuses items that are past the limits, or lack a column that the step names.
Result<> check_items(const Step& step, const Items& items);

}  // namespace limber::formats
