#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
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

// For text that is read once and filled many times.

struct Placeholder {
  /// `{}`, `{.}`, `{/}`, `{//}`, `{/.}` and `{#}`.
  enum class Kind { kWhole, kNoExtension, kName, kFolder, kStem, kNumber };

  Kind kind = Kind::kWhole;
  /// From 0. None for all of the item's fields.
  std::optional<std::size_t> field;

  /// Whether it stands for more than one field.
  bool is_several(const ItemShape& shape) const {
    return kind != Kind::kNumber && !field && shape.fields > 1;
  }
  bool operator==(const Placeholder&) const = default;
};

/// Literal text, in which doubled braces are already single, and the placeholders between it.
using Template = std::vector<std::variant<std::string, Placeholder>>;

Template parse_template(std::string_view text, const ItemShape& shape);

/// Several fields have a space between them.
std::string fill(const Placeholder& placeholder, const TaskValues& values);
std::string fill(const Template& text, const TaskValues& values);
std::string fill_pattern(const Template& pattern, const TaskValues& values);

/// A glob pattern that matches only this text.
std::string escape_glob(std::string_view text);

}  // namespace limber
