#include "formats/text.hpp"

#include <algorithm>

#include "model/problem.hpp"

namespace limber::formats {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\f\v";

}  // namespace

bool is_blank(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); });
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

char line_end_of(std::string_view text) {
  return text.find('\n') == std::string_view::npos && text.find('\r') != std::string_view::npos ? '\r' : '\n';
}

std::string with_plain_lines(std::string text) {
  const char line_end = line_end_of(text);
  std::size_t kept = 0;
  for (std::size_t at = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0; at < text.size();
       ++at) {
    const bool ends_line = text[at] == line_end;
    while (ends_line && kept > 0 && text[kept - 1] == '\r') {
      --kept;
    }
    text[kept++] = ends_line ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

std::string suggestion_or_list(std::string_view word, const std::vector<std::string>& known,
                               std::string_view intro) {
  constexpr std::size_t kMostListed = 24;
  std::string text = suggestion(word, known);
  if (!text.empty()) {
    return text;
  }
  text = intro;
  for (std::size_t index = 0; index < std::min(known.size(), kMostListed); ++index) {
    text += index == 0 ? " " : ", ";
    text += printable(known[index], 40);
  }
  return known.size() > kMostListed ? text + "..." : text;
}

}  // namespace limber::formats
