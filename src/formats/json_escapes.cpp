#include "formats/json_escapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace limber::formats {
namespace {

constexpr std::size_t kEscape = 6;

/// The ten bits of the escape that the text begins with, if it is in the block that begins at `block`.
std::optional<unsigned> surrogate_bits(std::string_view text, unsigned block) {
  unsigned unit = 0;
  if (text.size() < kEscape || !text.starts_with("\\u")) {
    return std::nullopt;
  }
  std::from_chars(text.data() + 2, text.data() + kEscape, unit, 16);
  return (unit & ~0x3FFU) == block ? std::optional(unit & 0x3FFU) : std::nullopt;
}

/// Rewrites the string whose opening quote is at `start`, and returns where it ended.
std::size_t rewrite_string(std::string& json, std::size_t start) {
  std::string joined;
  std::size_t at = start + 1;
  while (at < json.size() && json[at] != '"') {
    const std::string_view rest = std::string_view(json).substr(at);
    const auto high = surrogate_bits(rest, 0xD800);
    if (const auto low = high ? surrogate_bits(rest.substr(kEscape), 0xDC00) : std::nullopt) {
      joined += fmt::format("\\U{:08X}", 0x10000 + (*high << 10U) + *low);
      at += 2 * kEscape;
    } else {
      const std::string_view piece = rest.substr(0, rest[0] == '\\' ? 2 : 1);
      joined += piece;
      at += piece.size();
    }
  }
  if (at < json.size()) {
    joined += '"';
    joined.resize(at - start, ' ');
    joined.copy(&json[start + 1], joined.size());
  }
  return at + 1;
}

}  // namespace

void join_surrogate_pairs(std::string& json) {
  for (std::size_t at = json.find('"'); at != std::string::npos;) {
    at = json.find('"', rewrite_string(json, at));
  }
}

}  // namespace limber::formats
