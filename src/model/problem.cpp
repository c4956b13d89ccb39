#include "model/problem.hpp"

#include <algorithm>
#include <numeric>

namespace limber {
namespace {

/// False for the later bytes of a UTF-8 character.
bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

bool is_control(char byte) {
  return static_cast<unsigned char>(byte) < 0x20U || byte == '\x7F';
}

std::string escaped(char control) {
  switch (control) {
    case '\n':
      return "\\n";
    case '\r':
      return "\\r";
    case '\t':
      return "\\t";
    default:
      constexpr std::string_view kDigits = "0123456789abcdef";
      const auto code = static_cast<unsigned char>(control);
      return {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
  }
}

/// How many letters must be added, dropped, changed or swapped with a neighbour.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string location_text(const Place& place) {
  std::string text = printable(place.file, std::string::npos);
  if (place.line > 0) {
    text += ":" + std::to_string(place.line);
    if (place.column > 0) {
      text += ":" + std::to_string(place.column);
    }
  }
  return text;
}

std::string excerpt_text(const Place& place, const std::string& fix) {
  std::string number = std::to_string(place.line);
  number.insert(0, 5 - std::min<std::size_t>(number.size(), 5), ' ');
  const std::string lead = place.excerpt_column > 1 ? "..." : "";
  // One character for one, so that the caret stays under its column.
  std::string line = place.excerpt;
  std::replace_if(line.begin(), line.end(), is_control, ' ');

  std::string text = number + " | " + lead + line;
  const std::string margin = "\n" + std::string(number.size(), ' ') + " | ";
  if (place.column > 0) {
    text += margin + std::string(lead.size() + std::max(0, place.column - place.excerpt_column), ' ') + "^";
    return fix.empty() ? text : text + " " + fix;
  }
  return fix.empty() ? text : text + margin + fix;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

std::string to_text(const Problem& problem) {
  const std::string head = (problem.place ? location_text(*problem.place) + ": " : "") + problem.cause;
  if (problem.place && problem.place->line > 0 && !problem.place->excerpt.empty()) {
    return head + "\n" + excerpt_text(*problem.place, problem.fix);
  }
  return problem.fix.empty() ? head : head + "; " + problem.fix;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestWord = 256;
  if (word.size() > kLongestWord) {
    return {};
  }
  const std::string lower = lower_case(word);
  const std::string* nearest = nullptr;
  std::size_t least = std::min<std::size_t>((word.size() + 1) / 3, 3) + 1;
  for (const std::string& candidate : known) {
    if (candidate.size() >= word.size() + least) {
      continue;
    }
    if (const std::size_t distance = edit_distance(lower, lower_case(candidate)); distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? "did you mean \"" + printable(*nearest) + "\"?" : "";
}

std::string printable(std::string_view text, std::size_t width) {
  std::string shown;
  std::size_t characters = 0;
  for (const char byte : text) {
    // The second test bounds text that is not UTF-8, in which no character may ever start.
    if ((starts_character(byte) && ++characters > width) || shown.size() / 4 > width) {
      return shown + "...";
    }
    if (is_control(byte)) {
      shown += escaped(byte);
    } else {
      shown += byte;
    }
  }
  return shown;
}

}  // namespace limber
