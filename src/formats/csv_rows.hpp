#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

#include "model/problem.hpp"

namespace limber::formats {

/// A CSV file's text from some line on, with LF for line ends.
struct CsvText {
  std::string_view file;
  std::string_view text;
  int first_line = 1;

  /// The first line.
  Place place() const;
};

struct CsvDialect {
  char separator = ',';
  /// Drops spaces around cells, except inside quotes.
  bool trim = true;
};

struct CsvRow {
  std::vector<std::string> cells;
  /// The text from this row on.
  CsvText start;
  bool after_blank = false;

  /// How many cells are not blank.
  std::size_t filled() const;
};

/// Reads rows through libcsv, and knows on which line each began.
class CsvRows {
 public:
  CsvRows(CsvText text, CsvDialect dialect);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows();

  /// The next row with a cell that is not blank, valid until the next call; null at the end. Refuses
  /// misplaced quotes.
  const CsvRow* next();

 private:
  void read_row();
  static void on_cell(void* text, std::size_t size, void* self);
  static void on_row_end(int terminator, void* self);

  csv_parser parser_{};
  CsvText rest_;
  CsvRow row_;
  bool row_ended_ = false;
};

}  // namespace limber::formats
