#include "model/placeholders.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace limber {
namespace {

using Kind = Placeholder::Kind;

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kColumnPrefix = "item.";

/// A pair of braces with no brace inside, or two such pairs around the same text.
struct Braces {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string_view inside;
  bool doubled = false;
};

std::optional<Braces> next_braces(std::string_view text, std::size_t from) {
  for (std::size_t open = text.find('{', from); open != kNone; open = text.find('{', open + 1)) {
    const std::size_t close = text.find_first_of("{}", open + 1);
    if (close == kNone || text[close] == '{') {
      continue;
    }
    const std::string_view before = text.substr(0, open);
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    if (before.ends_with('{') && text.substr(close).starts_with("}}")) {
      return Braces{.begin = open - 1, .end = close + 2, .inside = inside, .doubled = true};
    }
    if (!before.ends_with('$')) {
      return Braces{.begin = open, .end = close + 1, .inside = inside};
    }
  }
  return std::nullopt;
}

std::optional<Kind> kind_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Kind>, 6> kKinds{{{"", Kind::kWhole},
                                                                     {".", Kind::kNoExtension},
                                                                     {"/", Kind::kName},
                                                                     {"//", Kind::kFolder},
                                                                     {"/.", Kind::kStem},
                                                                     {"#", Kind::kNumber}}};
  for (const auto& [spelling, kind] : kKinds) {
    if (spelling == name) {
      return kind;
    }
  }
  return std::nullopt;
}

std::optional<Placeholder> column_placeholder(std::string_view inside, const ItemShape& shape) {
  if (!inside.starts_with(kColumnPrefix)) {
    return std::nullopt;
  }
  const auto column = std::ranges::find(shape.columns, inside.substr(kColumnPrefix.size()));
  const auto field = static_cast<std::size_t>(column - shape.columns.begin());
  if (column == shape.columns.end() || field >= shape.fields) {
    return std::nullopt;
  }
  return Placeholder{.field = field};
}

std::optional<Placeholder> source_placeholder(std::string_view inside, const ItemShape& shape) {
  std::size_t source = 0;
  const char* rest = std::from_chars(inside.data(), inside.data() + inside.size(), source).ptr;
  const auto kind = kind_named(inside.substr(rest - inside.data()));
  if (shape.fields < 2 || source < 1 || source > shape.fields || !kind || kind == Kind::kNumber) {
    return std::nullopt;
  }
  return Placeholder{.kind = *kind, .field = source - 1};
}

std::optional<Placeholder> placeholder_named(std::string_view inside, const ItemShape& shape) {
  if (shape.fields == 0) {
    return std::nullopt;
  }
  if (const auto kind = kind_named(inside)) {
    return Placeholder{.kind = *kind};
  }
  return shape.columns.empty() ? source_placeholder(inside, shape) : column_placeholder(inside, shape);
}

/// Whether a second pair of braces around this is an escape, and not some other program's syntax.
bool needs_doubling(std::string_view inside, const ItemShape& shape) {
  return kind_named(inside) || placeholder_named(inside, shape) ||
         (!shape.columns.empty() && inside.starts_with(kColumnPrefix));
}

std::string_view without_extension(std::string_view path) {
  const std::size_t last = path.find_last_of("./");
  return last != kNone && path[last] == '.' ? path.substr(0, last) : path;
}

std::string_view name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == kNone) {
    return ".";
  }
  const std::size_t last = path.find_last_not_of('/', slash);
  return last == kNone ? "/" : path.substr(0, last + 1);
}

std::string_view part_of(std::string_view field, Kind kind) {
  switch (kind) {
    case Kind::kNoExtension:
      return without_extension(field);
    case Kind::kName:
      return name_of(field);
    case Kind::kFolder:
      return folder_of(field);
    case Kind::kStem:
      return without_extension(name_of(field));
    default:
      return field;
  }
}

}  // namespace

Template parse_template(std::string_view text, const ItemShape& shape) {
  Template pieces;
  std::string literal;
  const auto end_literal = [&] {
    if (!literal.empty()) {
      pieces.emplace_back(std::exchange(literal, {}));
    }
  };
  std::size_t done = 0;
  while (const auto braces = next_braces(text, done)) {
    literal += text.substr(done, braces->begin - done);
    done = braces->end;
    const std::string_view written = text.substr(braces->begin, braces->end - braces->begin);
    if (braces->doubled) {
      literal += needs_doubling(braces->inside, shape) ? written.substr(1, written.size() - 2) : written;
    } else if (const auto placeholder = placeholder_named(braces->inside, shape)) {
      end_literal();
      pieces.emplace_back(*placeholder);
    } else {
      literal += written;
    }
  }
  literal += text.substr(done);
  end_literal();
  return pieces;
}

bool has_placeholder(std::string_view text, const ItemShape& shape) {
  return std::ranges::any_of(parse_template(text, shape),
                             [](const auto& piece) { return std::holds_alternative<Placeholder>(piece); });
}

std::vector<std::string> columns_named(std::string_view text) {
  std::vector<std::string> columns;
  for (auto braces = next_braces(text, 0); braces; braces = next_braces(text, braces->end)) {
    if (!braces->doubled && braces->inside.starts_with(kColumnPrefix)) {
      columns.emplace_back(braces->inside.substr(kColumnPrefix.size()));
    }
  }
  return columns;
}

std::string fill(const Placeholder& placeholder, const TaskValues& values) {
  if (placeholder.kind == Kind::kNumber) {
    return std::to_string(values.position + 1);
  }
  if (placeholder.field) {
    return std::string(part_of(values.item.at(*placeholder.field), placeholder.kind));
  }
  std::string text;
  for (const std::string& field : values.item) {
    if (&field != &values.item.front()) {
      text += ' ';
    }
    text += part_of(field, placeholder.kind);
  }
  return text;
}

std::string fill(const Template& text, const TaskValues& values) {
  std::string filled;
  for (const auto& piece : text) {
    const auto* literal = std::get_if<std::string>(&piece);
    filled += literal != nullptr ? *literal : fill(std::get<Placeholder>(piece), values);
  }
  return filled;
}

std::string fill(std::string_view text, const TaskValues& values) {
  return fill(parse_template(text, values.shape), values);
}

std::string fill_pattern(const Template& pattern, const TaskValues& values) {
  std::string filled;
  for (const auto& piece : pattern) {
    const auto* literal = std::get_if<std::string>(&piece);
    filled += literal != nullptr ? *literal : escape_glob(fill(std::get<Placeholder>(piece), values));
  }
  return filled;
}

std::string fill_pattern(std::string_view pattern, const TaskValues& values) {
  return fill_pattern(parse_template(pattern, values.shape), values);
}

std::string escape_glob(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("*?[]\\").find(c) != kNone) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

}  // namespace limber
