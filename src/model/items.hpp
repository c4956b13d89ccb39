#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/ids.hpp"

namespace limber {

/// An item: one field, or one for each source or CSV column. Fields hold any bytes but NUL.
using Item = std::vector<std::string>;

/// The fields with a space between them, as in LIMBER_ITEM.
std::string item_text(const Item& item);

/// Numbers, held as their bounds.
struct Range {
  std::int64_t first = 0;
  std::int64_t stride = 1;
  std::uint32_t count = 0;
  /// Shorter numbers get leading zeros.
  int digits = 0;

  bool operator==(const Range&) const = default;
};

/// Rows of text, packed so that a cell costs four bytes beyond its own.
struct Table {
  std::size_t width = 1;
  std::string text;
  /// Where each cell ends in `text`, row by row.
  std::vector<std::uint32_t> ends;

  void add_cell(std::string_view cell);
  std::string_view cell(std::size_t index) const;
  std::size_t rows() const { return ends.size() / width; }

  bool operator==(const Table&) const = default;
};

/// A step's items: every combination of one row from each source, the last source changing fastest. With no
/// source there is one item with no fields, which is how a step without `each` has one task.
struct Items {
  using Source = std::variant<Range, Table>;

  std::vector<Source> sources;
  /// The header of a CSV file; otherwise empty.
  std::vector<std::string> columns;

  /// Stops counting just past limits::kItemsInStep, so that a huge product cannot wrap around.
  std::size_t size() const;
  std::size_t field_count() const;
  Item at(Position position) const;

  bool operator==(const Items&) const = default;
};

}  // namespace limber
