#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/input.hpp"
#include "model/problem.hpp"

namespace limber::formats {

/// The lines of a file too large to hold, without their ends or a byte-order mark.
class LineReader {
 public:
  explicit LineReader(Input& input);

  /// Valid until the next call. Refuses a line of more than a mebibyte.
  std::optional<std::string_view> next();

  int number() const { return number_; }
  /// Of `part`, which lies in the latest line.
  Place place(std::string_view part) const;

 private:
  Input& input_;
  std::string text_;
  bool has_more_;
  char line_end_;
  std::size_t start_;
  std::string_view line_;
  int number_ = 0;
};

}  // namespace limber::formats
