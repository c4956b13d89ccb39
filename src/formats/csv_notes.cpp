#include "formats/csv_notes.hpp"

#include "formats/text.hpp"
#include "model/problem.hpp"

namespace limber::formats {
namespace {

/// With fewer, there is nothing for a row to stand out from.
constexpr std::size_t kFewestRows = 3;

bool is_filled(std::string_view cell) {
  return !is_blank(cell);
}

bool is_number(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos &&
         cell.find_first_not_of("0123456789.,+-eE ") == std::string_view::npos;
}

/// Whether in some column the cell of `row` is `odd`, and every other one is `usual`.
template <typename Odd, typename Usual>
bool stands_out(const Table& table, std::size_t row, Odd odd, Usual usual) {
  for (std::size_t column = 0; column < table.width; ++column) {
    bool alone = odd(table.cell(row * table.width + column));
    for (std::size_t other = 0; alone && other < table.rows(); ++other) {
      alone = other == row || usual(table.cell(other * table.width + column));
    }
    if (alone) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool begins_with_units(const Table& table) {
  if (table.rows() < kFewestRows || is_filled(table.cell(0))) {
    return false;
  }
  for (std::size_t column = 0; column < table.width; ++column) {
    if (is_number(table.cell(column))) {
      return false;
    }
  }
  return stands_out(table, 0, is_blank, is_filled) && stands_out(table, 0, is_filled, is_number);
}

bool ends_with_total(const Table& table) {
  if (table.rows() < kFewestRows) {
    return false;
  }
  const std::size_t last = table.rows() - 1;
  const std::string word = lower_case(trimmed(table.cell(last * table.width)));
  return (word == "total" || word == "totals" || word == "total:" || word == "grand total" ||
          word == "sum") &&
         stands_out(table, last, is_blank, is_filled);
}

}  // namespace limber::formats
