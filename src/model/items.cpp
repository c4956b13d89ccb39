#include "model/items.hpp"

#include <algorithm>
#include <cstdlib>

#include "model/limits.hpp"

namespace limber {
namespace {

std::size_t rows_of(const Items::Source& source) {
  const auto* table = std::get_if<Table>(&source);
  return table != nullptr ? table->rows() : std::get<Range>(source).count;
}

std::string number_at(const Range& range, std::size_t row) {
  const std::int64_t value = range.first + range.stride * static_cast<std::int64_t>(row);
  std::string text = std::to_string(std::abs(value));
  if (std::ssize(text) < range.digits) {
    text.insert(text.begin(), range.digits - text.size(), '0');
  }
  if (value < 0) {
    text.insert(text.begin(), '-');
  }
  return text;
}

}  // namespace

std::string item_text(const Item& item) {
  std::string text;
  for (const std::string& field : item) {
    if (&field != &item.front()) {
      text += ' ';
    }
    text += field;
  }
  return text;
}

void Table::add_cell(std::string_view cell) {
  text += cell;
  ends.push_back(static_cast<std::uint32_t>(text.size()));
}

std::string_view Table::cell(std::size_t index) const {
  const std::uint32_t begin = index == 0 ? 0 : ends[index - 1];
  return std::string_view(text).substr(begin, ends[index] - begin);
}

std::size_t Items::size() const {
  std::size_t product = 1;
  for (const Source& source : sources) {
    product = std::min(product * rows_of(source), limits::kItemsInStep + 1);
  }
  return product;
}

std::size_t Items::field_count() const {
  std::size_t count = 0;
  for (const Source& source : sources) {
    const auto* table = std::get_if<Table>(&source);
    count += table != nullptr ? table->width : 1;
  }
  return count;
}

Item Items::at(Position position) const {
  Item item(field_count());
  auto field = item.rbegin();
  std::size_t rest = position;
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    const std::size_t rows = rows_of(*source);
    const std::size_t row = rest % rows;
    rest /= rows;
    if (const auto* table = std::get_if<Table>(&*source)) {
      for (std::size_t column = table->width; column-- > 0;) {
        *field++ = table->cell(row * table->width + column);
      }
    } else {
      *field++ = number_at(std::get<Range>(*source), row);
    }
  }
  return item;
}

}  // namespace limber
