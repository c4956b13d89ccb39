#pragma once

#include <string>
#include <vector>

namespace limber::cli {

using TextRow = std::vector<std::string>;

/// Indented, with each column as wide as its widest cell. The first `left_columns` are aligned to the left.
std::string text_table(const std::vector<TextRow>& rows, std::size_t left_columns);

}  // namespace limber::cli
