#include "formats/csv_items.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/csv_layout.hpp"
#include "formats/csv_notes.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

std::string read_text(Input& input) {
  std::string text;
  text.reserve(input.size());
  for (bool more = true; more;) {
    const std::size_t checked = text.size();
    more = input.append_block(text);
    if (const std::size_t nul = text.find('\0', checked); nul != std::string::npos) {
      const auto line = std::ranges::count(std::string_view(text).substr(0, nul), '\n') + 1;
      refuse({.file = input.name(), .line = static_cast<int>(line)},
             "this line holds a NUL byte, so the file is UTF-16 or is not text", "save it as CSV in UTF-8");
    }
  }
  return with_plain_lines(std::move(text));
}

/// Up to the last column that has a name.
std::vector<std::string> names_in(const CsvRow& header) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const std::string& cell : header.cells) {
    const std::string_view name = trimmed(cell);
    if (!name.empty() && !seen.insert(name).second) {
      refuse(header.start.place(), "two columns are named " + in_quotes(name),
             "the first row must give each column its own name");
    }
    names.emplace_back(name);
  }
  while (names.back().empty()) {
    names.pop_back();
  }
  return names;
}

/// Cells past the last name may be there or not, as long as they are blank.
void check_row(const CsvRow& row, const CsvRow& header, std::size_t width, char separator) {
  const std::size_t used =
      std::find_if_not(row.cells.rbegin(), row.cells.rend(), is_blank).base() - row.cells.begin();
  if (row.cells.size() < width || used > width) {
    const bool is_short = row.cells.size() < width;
    refuse(row.start.place(),
           fmt::format("this row has {}, but the header on line {} has {}",
                       count_text(static_cast<std::int64_t>(is_short ? row.cells.size() : used), "cell"),
                       header.start.first_line, width),
           is_short ? "add the missing cells, or remove the row"
                    : fmt::format("name every column, and put cells that hold {} in quotes",
                                  in_quotes({&separator, 1})));
  }
  if (width > 1 && row.cells == header.cells) {
    refuse(row.start.place(), fmt::format("this row repeats the header on line {}", header.start.first_line),
           "remove it");
  }
}

void add_row(const CsvRow& row, Table& table) {
  if (table.rows() == limits::kItemsInStep) {
    refuse(row.start.place(), "the file has more than " + count_text(limits::kItemsInStep, "row"),
           "split it");
  }
  const std::size_t before = table.text.size();
  for (std::size_t column = 0; column < table.width; ++column) {
    table.add_cell(row.cells[column]);
  }
  if (table.text.size() - before + table.width - 1 > limits::kItem) {
    refuse(row.start.place(), "this row is longer than the limit of " + size_text(limits::kItem));
  }
}

Table read_body(CsvRows& rows, const CsvRow& header, std::size_t width, char separator) {
  Table table{.width = width};
  table.text.reserve(header.start.text.size());
  CsvText first;
  CsvText last;
  while (const CsvRow* row = rows.next()) {
    check_row(*row, header, width, separator);
    first = table.ends.empty() ? row->start : first;
    last = row->start;
    add_row(*row, table);
  }
  if (begins_with_units(table)) {
    refuse(first.place(), "this row looks like units, not like an item",
           "remove it, or move it down if it is an item");
  }
  if (ends_with_total(table)) {
    refuse(last.place(), "this row looks like a total, not like an item",
           "remove it, or move it up if it is an item");
  }
  return table;
}

/// Drops the columns that have neither a name nor any text.
void drop_empty_columns(std::vector<std::string>& names, Table& table) {
  std::vector<std::size_t> kept;
  for (std::size_t column = 0; column < table.width; ++column) {
    bool used = !names[column].empty();
    for (std::size_t row = 0; row < table.rows() && !used; ++row) {
      used = !is_blank(table.cell(row * table.width + column));
    }
    if (used) {
      kept.push_back(column);
    }
  }
  if (kept.size() == table.width) {
    return;
  }
  Table narrow{.width = kept.size()};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const std::size_t column : kept) {
      narrow.add_cell(table.cell(row * table.width + column));
    }
  }
  for (std::size_t index = 0; index < kept.size(); ++index) {
    names[index] = names[kept[index]];
  }
  names.resize(kept.size());
  table = std::move(narrow);
}

void respell(std::vector<std::string>& names, const std::vector<std::string>& wanted) {
  for (const std::string& spelling : wanted) {
    const auto is_alike = [lower = lower_case(spelling)](const std::string& name) {
      return lower_case(name) == lower;
    };
    if (std::ranges::count_if(names, is_alike) == 1) {
      std::string& name = *std::ranges::find_if(names, is_alike);
      if (std::ranges::find(wanted, name) == wanted.end()) {
        name = spelling;
      }
    }
  }
}

}  // namespace

Items read_csv(Input& input, const std::vector<std::string>& wanted) {
  const std::string text = read_text(input);
  const CsvLayout layout = find_layout({.file = input.name(), .text = text}, wanted);
  CsvRows rows(layout.table, layout.dialect);
  Items items{.columns = wanted};
  Table table{.width = std::max<std::size_t>(wanted.size(), 1)};
  if (const CsvRow* first = rows.next()) {
    const CsvRow header = *first;
    items.columns = names_in(header);
    table = read_body(rows, header, items.columns.size(), layout.dialect.separator);
    drop_empty_columns(items.columns, table);
    respell(items.columns, wanted);
  }
  table.text.shrink_to_fit();
  table.ends.shrink_to_fit();
  items.sources.emplace_back(std::move(table));
  return items;
}

}  // namespace limber::formats
