#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.hpp"
#include "model/items.hpp"

// Finding and filling `{}`, `{/.}`, `{#}`, `{2}`, `{item.column}` and their kin in plain text.
namespace limber {

/// Decides which placeholders apply to a step. All other braces are left alone.
struct ItemShape {
  /// 0 for a step without items.
  std::size_t fields = 0;
  /// The header of a CSV file; otherwise empty.
  std::vector<std::string> columns;
};

/// What one task's placeholders stand for.
struct TaskValues {
  const ItemShape& shape;
  const Item& item;
  Position position = 0;
};

bool has_placeholder(std::string_view text, const ItemShape& shape);

/// Each `column` of an `{item.column}` in the text, whether or not there is such a column.
std::vector<std::string> columns_named(std::string_view text);

/// The text with its placeholders filled. What is filled in is never looked at again.
std::string fill(std::string_view text, const TaskValues& values);

/// The same for a glob pattern: what is filled in matches only itself.
std::string fill_pattern(std::string_view pattern, const TaskValues& values);

}  // namespace limber
