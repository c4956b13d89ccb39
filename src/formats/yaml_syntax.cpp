#include "formats/yaml_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "formats/text.hpp"

namespace limber::formats {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr const char* kQuoteIt = "put the whole value in quotes";

class Diagnosis {
 public:
  Diagnosis(const SyntaxError& error, const Source& source)
      : error_(error),
        source_(source),
        text_(source.text()),
        offset_(std::min(error.offset, text_.size())),
        start_(source.line_start(offset_)),
        line_(source.line(offset_)),
        column_(offset_ - start_),
        indent_(std::min(line_.find_first_not_of(" \t"), line_.size())) {}

  Problem problem() const {
    for (const auto guess :
         {&Diagnosis::tab, &Diagnosis::no_break_space, &Diagnosis::runaway_quote, &Diagnosis::star,
          &Diagnosis::backslash, &Diagnosis::placeholder, &Diagnosis::unclosed_bracket, &Diagnosis::colon,
          &Diagnosis::missing_colon, &Diagnosis::indentation, &Diagnosis::text_after_value}) {
      if (auto found = (this->*guess)()) {
        return *found;
      }
    }
    return at(offset_, "this is not valid YAML: " + printable(error_.message),
              "if it is text, put it in quotes");
  }

 private:
  using Guess = std::optional<Problem>;

  Problem at(std::size_t offset, std::string cause, std::string fix) const {
    return {.cause = std::move(cause), .fix = std::move(fix), .place = source_.place(offset)};
  }
  bool says(std::string_view words) const { return error_.message.find(words) != kNowhere; }
  bool in_flow() const { return error_.open != nullptr && error_.open->flow; }

  Guess tab() const {
    const std::size_t found = line_.substr(0, indent_).find('\t');
    if (found == kNowhere || in_flow()) {
      return std::nullopt;
    }
    return at(start_ + found, "this line is indented with a tab", "YAML allows only spaces here");
  }

  /// The parser may stumble only on the next line.
  Guess no_break_space() const {
    const std::size_t from = source_.line_start(start_ - std::min<std::size_t>(start_, 1));
    const std::size_t found = text_.substr(0, start_ + line_.size()).find("\xC2\xA0", from);
    if (found == kNowhere || (found > 0 && std::string_view(": -\n").find(text_[found - 1]) == kNowhere)) {
      return std::nullopt;
    }
    return at(found, "this is a no-break space, which YAML does not count as a space", "type a plain space");
  }

  /// A quote that is left open takes in all up to the next one, and the parser stumbles only there.
  Guess runaway_quote() const {
    const YamlNode* last = error_.last_text;
    if (last == nullptr || last->offset >= start_) {
      return std::nullopt;
    }
    const char quote = text_[last->offset];
    if ((quote != '"' && quote != '\'') || text_.find(quote, last->offset + 1) < start_) {
      return std::nullopt;
    }
    return unclosed_quote(source_, last->offset);
  }

  Guess star() const {
    if (!says("anchor is not defined") && !says("alias")) {
      return std::nullopt;
    }
    return at(std::min(text_.rfind('*', offset_), offset_),
              "YAML reads a leading * as an alias, and there is no such anchor",
              "if it is text, put it in quotes");
  }

  Guess backslash() const {
    if (!says("escape") && !says("hex number") && !says("unicode")) {
      return std::nullopt;
    }
    return at(std::min(text_.rfind('\\', offset_ - 1), offset_), "this is not an escape that YAML knows",
              "double the backslash, or use single quotes");
  }

  Guess placeholder() const {
    // The rest of the line after `{#` is taken for a comment.
    if (in_flow() && text_.substr(error_.open->offset).starts_with("{#}")) {
      return unquoted_braces(source_, error_.open->offset);
    }
    constexpr std::size_t kReach = 200;
    const std::size_t from = column_ - std::min(column_, kReach);
    const std::string_view near = line_.substr(from, column_ - from + 8);
    for (const std::string_view opening : {"{}", "{.}", "{/", "{#}", "{1", "{2", "{item."}) {
      const std::size_t found = near.rfind(opening, column_ - from);
      if (found != kNowhere && is_unquoted(from + found) &&
          (in_flow() || trimmed(line_.substr(0, from + found)).ends_with(':'))) {
        return unquoted_braces(source_, start_ + from + found);
      }
    }
    return std::nullopt;
  }

  bool is_unquoted(std::size_t column) const {
    const std::string_view before = line_.substr(0, column);
    return std::ranges::count(before, '"') % 2 == 0 && std::ranges::count(before, '\'') % 2 == 0;
  }

  Guess unclosed_bracket() const {
    if (!in_flow()) {
      return std::nullopt;
    }
    const char opener = error_.open->kind == YamlNode::Kind::kList ? '[' : '{';
    const char closer = opener == '[' ? ']' : '}';
    const std::string_view rest = text_.substr(error_.open->offset);
    if (std::ranges::count(rest, opener) > std::ranges::count(rest, closer)) {
      return at(error_.open->offset, fmt::format("this {} is never closed", opener),
                fmt::format("add the missing {}", closer));
    }
    return at(offset_, fmt::format("expected a comma or {} here", closer),
              "put entries with punctuation in quotes, with commas between them");
  }

  Guess colon() const {
    if (!says("illegal map value")) {
      return std::nullopt;
    }
    if (line_.substr(0, column_).find(": ") != kNowhere) {
      return at(offset_, "YAML reads this colon as the end of a key", kQuoteIt);
    }
    return at(start_ + indent_, "this key cannot stand here",
              "line it up with the keys beside it, and check that the line above has \": \" after its key");
  }

  Guess missing_colon() const {
    if (column_ != indent_ || !says("end of map") || line_.find(": ") != kNowhere || line_.ends_with(':') ||
        line_.substr(indent_).starts_with('-')) {
      return std::nullopt;
    }
    return at(offset_, "this line is not a key and a value", "put a colon and a space after the key");
  }

  Guess indentation() const {
    if (column_ > indent_ || says("unknown token")) {
      return std::nullopt;
    }
    return at(offset_, "this line does not fit the lines above it", "check its indentation");
  }

  Guess text_after_value() const {
    if (!says("not found")) {
      return std::nullopt;
    }
    return at(offset_, "the value goes on after its closing quote or bracket", kQuoteIt);
  }

  const SyntaxError& error_;
  const Source& source_;
  std::string_view text_;
  std::size_t offset_;
  std::size_t start_;
  std::string_view line_;
  /// In bytes, from 0.
  std::size_t column_;
  std::size_t indent_;
};

}  // namespace

Problem explain(const SyntaxError& error, const Source& source) {
  return Diagnosis(error, source).problem();
}

Problem unclosed_quote(const Source& source, std::size_t offset) {
  return {
      .cause = "this quote is never closed", .fix = "add the closing quote", .place = source.place(offset)};
}

Problem unquoted_braces(const Source& source, std::size_t offset) {
  return {.cause = "YAML reads these braces as a mapping, not as text",
          .fix = "put the text that holds them in quotes",
          .place = source.place(offset)};
}

}  // namespace limber::formats
