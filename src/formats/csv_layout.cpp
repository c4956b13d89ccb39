#include "formats/csv_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "formats/refusal.hpp"
#include "formats/text.hpp"

namespace limber::formats {
namespace {

constexpr std::size_t kSampleRows = 100;

/// The first rows as they look with one separator.
struct Reading {
  char separator = ',';
  /// Empty if no row could be read.
  CsvRow header;
  /// How many of the wanted columns the header has.
  std::size_t matches = 0;
  /// No row below the header is ragged or wrongly quoted.
  bool even = true;
  /// The line above the header may be a title, but may just as well be the header of a single column.
  bool doubtful = false;

  auto merit() const {
    return std::tuple(matches, header.filled() > 1 && even, !doubtful && header.filled() > 1, even);
  }
};

std::size_t count_matches(const CsvRow& row, const std::vector<std::string>& wanted) {
  return std::ranges::count_if(wanted, [&](const std::string& name) {
    const std::string lower = lower_case(name);
    return std::ranges::any_of(row.cells,
                               [&](const std::string& cell) { return lower_case(trimmed(cell)) == lower; });
  });
}

std::size_t first_filled(const CsvRow& row) {
  return std::ranges::find_if_not(row.cells, is_blank) - row.cells.begin();
}

/// The first row with the most wanted names, and among those the most cells.
std::size_t header_by_names(const std::vector<CsvRow>& rows, const std::vector<std::string>& wanted) {
  return std::ranges::max_element(
             rows, {},
             [&](const CsvRow& row) { return std::pair(count_matches(row, wanted), row.filled()); }) -
         rows.begin();
}

/// The first row with several cells, unless the rows above it are indented as no title is.
std::size_t header_by_shape(const std::vector<CsvRow>& rows) {
  const auto wide = std::ranges::find_if(rows, [](const CsvRow& row) { return row.filled() > 1; });
  return wide == rows.end() || first_filled(rows[0]) > first_filled(*wide) ? 0 : wide - rows.begin();
}

Reading read_with(char separator, CsvText text, const std::vector<std::string>& wanted) {
  std::vector<CsvRow> rows;
  const auto sampled = attempt([&] {
    CsvRows reader(text, {.separator = separator});
    for (const CsvRow* row = nullptr; rows.size() < kSampleRows && (row = reader.next()) != nullptr;) {
      rows.push_back(*row);
    }
    return true;
  });
  Reading reading{.separator = separator, .header = {.start = text}, .even = sampled.has_value()};
  if (rows.empty()) {
    return reading;
  }
  std::size_t index = header_by_names(rows, wanted);
  reading.matches = count_matches(rows[index], wanted);
  if (reading.matches == 0) {
    index = header_by_shape(rows);
    reading.doubtful = index > 0 && !rows[index].after_blank && rows[0].cells.size() == 1 && wanted.empty();
  }
  const auto is_even = [&](const CsvRow& row) { return row.cells.size() == rows[index].cells.size(); };
  reading.even =
      reading.even && std::all_of(rows.begin() + static_cast<std::ptrdiff_t>(index), rows.end(), is_even);
  reading.header = rows[index];
  return reading;
}

/// Takes the `sep=;` line that Excel reads and writes.
std::optional<char> take_separator_line(CsvText& text) {
  const std::string_view line = text.text.substr(0, text.text.find('\n'));
  const std::string_view hint = line.substr(line.starts_with('"') ? 1 : 0);
  constexpr std::string_view kLead = "sep=";
  if (hint.size() <= kLead.size() || lower_case(hint.substr(0, kLead.size())) != kLead ||
      hint.find_first_not_of("\",;\t ", kLead.size() + 1) != std::string_view::npos) {
    return std::nullopt;
  }
  text.text.remove_prefix(std::min(line.size() + 1, text.text.size()));
  ++text.first_line;
  return hint[kLead.size()];
}

const char* plural_name(char separator) {
  if (separator == '\t') {
    return "tabs";
  }
  return separator == ',' ? "commas" : "semicolons";
}

Reading best_reading(CsvText text, const std::vector<std::string>& wanted) {
  std::vector<Reading> readings;
  for (const char separator : {',', ';', '\t'}) {
    readings.push_back(read_with(separator, text, wanted));
  }
  std::ranges::stable_sort(readings, std::greater(), &Reading::merit);
  const Reading& best = readings[0];
  if (best.merit() == readings[1].merit() && best.header.filled() > 1 && best.even) {
    refuse(best.header.start.place(),
           fmt::format("either {} or {} could separate the columns", plural_name(best.separator),
                       plural_name(readings[1].separator)),
           "say which in a first line like sep=;");
  }
  return readings[0];
}

/// Spaces around the header's names show that the file is laid out for the eye. Otherwise they are data.
bool is_padded(const Reading& reading) {
  const auto exact = attempt([&] {
    CsvRows reader(reading.header.start, {.separator = reading.separator, .trim = false});
    const CsvRow* header = reader.next();
    return header == nullptr || header->cells == reading.header.cells;
  });
  return !exact.value_or(false);
}

}  // namespace

CsvLayout find_layout(CsvText text, const std::vector<std::string>& wanted) {
  const std::optional<char> separator = take_separator_line(text);
  const Reading reading = separator ? read_with(*separator, text, wanted) : best_reading(text, wanted);
  if (reading.doubtful && reading.even) {
    refuse(reading.header.start.place(), "this row has several cells, and the rows above it have one",
           "if this is the header, remove what is above it or use {item.COLUMN} in the step; if not, put the "
           "cell in quotes");
  }
  return {.dialect = {.separator = reading.separator, .trim = is_padded(reading)},
          .table = reading.doubtful ? text : reading.header.start};
}

}  // namespace limber::formats
