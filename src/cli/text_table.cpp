#include "cli/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace limber::cli {

std::string text_table(const std::vector<TextRow>& rows, std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (const TextRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const TextRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += column < left_columns ? fmt::format("  {:<{}}", row[column], widths[column])
                                    : fmt::format("  {:>{}}", row[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace limber::cli
