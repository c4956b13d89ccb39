#pragma once

#include <string>
#include <vector>

#include "formats/csv_rows.hpp"

namespace limber::formats {

struct CsvLayout {
  CsvDialect dialect;
  /// The text from the header on.
  CsvText table;
};

/// Works out the separator and the header from the first rows, helped by the column names that are `wanted`.
/// Refuses a file that can be read in two ways.
CsvLayout find_layout(CsvText text, const std::vector<std::string>& wanted);

}  // namespace limber::formats
