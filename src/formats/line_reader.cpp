#include "formats/line_reader.hpp"

#include <algorithm>

#include "formats/refusal.hpp"
#include "formats/source.hpp"
#include "formats/text.hpp"
#include "model/quantities.hpp"

namespace limber::formats {

LineReader::LineReader(Input& input)
    : input_(input),
      has_more_(input.append_block(text_)),
      line_end_(line_end_of(text_)),
      start_(text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0) {}

std::optional<std::string_view> LineReader::next() {
  std::size_t end = text_.find(line_end_, start_);
  while (end == std::string::npos && has_more_) {
    text_.erase(0, start_);
    start_ = 0;
    if (std::ssize(text_) > kMiB) {
      refuse({.file = input_.name(), .line = number_ + 1}, "this line is longer than " + size_text(kMiB));
    }
    has_more_ = input_.append_block(text_);
    end = text_.find(line_end_);
  }
  if (start_ >= text_.size()) {
    return std::nullopt;
  }
  end = std::min(end, text_.size());
  line_ = std::string_view(text_).substr(start_, end - start_);
  line_ = line_.substr(0, line_.find_last_not_of('\r') + 1);
  start_ = end + 1;
  ++number_;
  if (line_.find('\0') != std::string_view::npos) {
    refuse({.file = input_.name(), .line = number_}, "this is not UTF-8 text",
           "unpack it, or save it as UTF-8");
  }
  return line_;
}

Place LineReader::place(std::string_view part) const {
  Place place = Source(input_.name(), std::string(line_)).place(part.data() - line_.data());
  place.line = number_;
  return place;
}

}  // namespace limber::formats
