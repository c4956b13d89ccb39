#include "formats/source.hpp"

#include <algorithm>

#include "formats/text.hpp"

namespace limber::formats {
namespace {

constexpr std::size_t kStretch = 128;
/// In bytes. A longer line is shown in part, from kLeadIn before the place.
constexpr std::size_t kExcerpt = 120;
constexpr std::size_t kLeadIn = 40;

bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

std::size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

/// Moves back to the start of a UTF-8 character.
std::size_t character_start(std::string_view text, std::size_t offset) {
  for (int moved = 0; moved < 3 && offset > 0 && offset < text.size() && !starts_character(text[offset]);
       ++moved) {
    --offset;
  }
  return offset;
}

}  // namespace

Source::Source(std::string file, std::string text)
    : file_(std::move(file)),
      text_(with_plain_lines(std::move(text))),
      visible_end_(text_.find_last_not_of(" \t\n") + 1) {
  for (std::size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
  for (std::size_t start = 0; start < text_.size(); start += kStretch) {
    character_counts_.push_back(character_counts_.back() +
                                characters_in(this->text().substr(start, kStretch)));
  }
}

Place Source::place(std::size_t offset) const {
  offset = std::min(offset, visible_end_);
  const std::size_t start = line_start(offset);
  const std::size_t before_line = characters_before(start);
  const auto column_of = [&](std::size_t at) {
    return static_cast<int>(characters_before(at) - before_line + 1);
  };

  const std::string_view whole = line(offset);
  const bool from_start = whole.size() <= kExcerpt || offset - start <= 2 * kLeadIn;
  const std::size_t first = from_start ? 0 : character_start(whole, offset - start - kLeadIn);
  const std::size_t last = character_start(whole, first + kExcerpt);
  std::string excerpt(whole.substr(first, last - first));
  if (last < whole.size()) {
    excerpt += "...";
  }
  return {.file = file_,
          .line = static_cast<int>(line_index(offset) + 1),
          .column = column_of(offset),
          .excerpt = std::move(excerpt),
          .excerpt_column = column_of(start + first)};
}

std::size_t Source::line_start(std::size_t offset) const {
  return line_starts_[line_index(offset)];
}

std::string_view Source::line(std::size_t offset) const {
  const std::size_t index = line_index(offset);
  const std::size_t end = index + 1 < line_starts_.size() ? line_starts_[index + 1] - 1 : text_.size();
  return text().substr(line_starts_[index], end - line_starts_[index]);
}

std::size_t Source::line_index(std::size_t offset) const {
  return std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin() - 1;
}

std::size_t Source::characters_before(std::size_t offset) const {
  const std::size_t stretch = offset / kStretch;
  return character_counts_[stretch] + characters_in(text().substr(stretch * kStretch, offset % kStretch));
}

}  // namespace limber::formats
