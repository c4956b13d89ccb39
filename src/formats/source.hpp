#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/problem.hpp"

namespace limber::formats {

/// A file's text, which turns byte offsets into places. That takes no longer on a very long line.
class Source {
 public:
  /// Offsets count in with_plain_lines(text).
  Source(std::string file, std::string text);

  const std::string& file() const { return file_; }
  std::string_view text() const { return text_; }

  /// An offset past the last visible character is taken as just after it.
  Place place(std::size_t offset) const;
  /// Where the line that holds `offset` begins.
  std::size_t line_start(std::size_t offset) const;
  /// That line, without its end.
  std::string_view line(std::size_t offset) const;

 private:
  std::size_t line_index(std::size_t offset) const;
  std::size_t characters_before(std::size_t offset) const;

  std::string file_;
  std::string text_;
  std::size_t visible_end_;
  std::vector<std::size_t> line_starts_{0};
  /// The number of characters before each stretch of equal length.
  std::vector<std::size_t> character_counts_{0};
};

}  // namespace limber::formats
