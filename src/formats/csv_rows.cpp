#include "formats/csv_rows.hpp"

#include <algorithm>

#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

int is_space(unsigned char byte) {
  return byte == ' ' ? 1 : 0;
}

int is_never(unsigned char /*byte*/) {
  return 0;
}

int is_line_end(unsigned char byte) {
  return byte == '\n' ? 1 : 0;
}

}  // namespace

Place CsvText::place() const {
  std::string line(text.substr(0, std::min<std::size_t>(text.find('\n'), 1000)));
  std::ranges::replace(line, '\t', ' ');
  return {.file = std::string(file), .line = first_line, .excerpt = printable(line, 120)};
}

std::size_t CsvRow::filled() const {
  return cells.size() - std::ranges::count_if(cells, is_blank);
}

CsvRows::CsvRows(CsvText text, CsvDialect dialect) : rest_(text) {
  // Strict, because otherwise a quote that is left open swallows the rows up to the next quote.
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser_, dialect.separator);
  csv_set_space_func(&parser_, dialect.trim ? is_space : is_never);
  csv_set_term_func(&parser_, is_line_end);
}

CsvRows::~CsvRows() {
  csv_free(&parser_);
}

const CsvRow* CsvRows::next() {
  for (row_.after_blank = false; !rest_.text.empty(); row_.after_blank = true) {
    read_row();
    if (!std::ranges::all_of(row_.cells, is_blank)) {
      return &row_;
    }
  }
  return nullptr;
}

void CsvRows::read_row() {
  constexpr const char* kUnclosed = "a quote in this row is never closed";
  constexpr const char* kHowToQuote = "put the whole cell in quotes, and double each quote inside it";
  // Room for the longest item, with every byte a doubled quote or followed by a separator.
  constexpr std::size_t kLongestRow = 4 * limits::kItem;
  row_.cells.clear();
  row_.start = rest_;
  for (row_ended_ = false; !row_ended_ && !rest_.text.empty(); ++rest_.first_line) {
    const bool is_first = rest_.first_line == row_.start.first_line;
    const std::size_t size = std::min(rest_.text.find('\n'), rest_.text.size() - 1) + 1;
    if (row_.start.text.size() - rest_.text.size() + size > kLongestRow) {
      refuse(row_.start.place(),
             is_first ? "this row is longer than the limit of " + size_text(limits::kItem) : kUnclosed);
    }
    if (csv_parse(&parser_, rest_.text.data(), size, on_cell, on_row_end, this) != size) {
      refuse(row_.start.place(), is_first ? "a quote stands in the middle of a cell" : kUnclosed,
             kHowToQuote);
    }
    rest_.text.remove_prefix(size);
  }
  if (!row_ended_ && csv_fini(&parser_, on_cell, on_row_end, this) != 0) {
    refuse(row_.start.place(), kUnclosed, kHowToQuote);
  }
}

void CsvRows::on_cell(void* text, std::size_t size, void* self) {
  static_cast<CsvRows*>(self)->row_.cells.emplace_back(
      std::string_view(static_cast<const char*>(text), size));
}

void CsvRows::on_row_end(int /*terminator*/, void* self) {
  static_cast<CsvRows*>(self)->row_ended_ = true;
}

}  // namespace limber::formats
