#include "worker/shell_script.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <iterator>

namespace limber::worker {
namespace {

using Quoting = Surroundings::Quoting;

constexpr std::string_view kBlanks = " \t\n";

std::string with_holes(const Template& command) {
  std::string text;
  for (const auto& piece : command) {
    if (const auto* literal = std::get_if<std::string>(&piece)) {
      std::ranges::remove_copy(*literal, std::back_inserter(text), kHole);
    } else {
      text += kHole;
    }
  }
  return text;
}

std::vector<Placeholder> placeholders_in(const Template& command) {
  std::vector<Placeholder> placeholders;
  for (const auto& piece : command) {
    if (const auto* placeholder = std::get_if<Placeholder>(&piece)) {
      placeholders.push_back(*placeholder);
    }
  }
  return placeholders;
}

std::string variable_name(std::size_t index) {
  return "_limber" + std::to_string(index + 1);
}

/// Without leading zeros, which would make the shell read it as octal.
Result<std::string> as_integer(const std::string& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    return fail('"' + printable(text) + "\" is not an integer, so it cannot stand in $(( ))");
  }
  return std::to_string(value);
}

void append_quoted(std::string& script, std::string_view value) {
  script += '\'';
  for (const char c : value) {
    script += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  }
  script += '\'';
}

}  // namespace

ShellScript::ShellScript(const Template& command, const ItemShape& shape) {
  const std::vector<Placeholder> placeholders = placeholders_in(command);
  auto next = placeholders.begin();
  body_ =
      fill_holes(with_holes(command), [&](Surroundings around) { return reference(*next++, around, shape); });
}

std::string ShellScript::reference(const Placeholder& placeholder, Surroundings around,
                                   const ItemShape& shape) {
  if (around.quoting == Quoting::kWords && placeholder.is_several(shape)) {
    std::string words;
    for (std::size_t field = 0; field < shape.fields; ++field) {
      words += (field == 0 ? "\"" : " \"") + expansion_of({{placeholder.kind, field}}) + '"';
    }
    return words;
  }
  std::string expansion = expansion_of({.placeholder = placeholder,
                                        .is_integer = around.quoting == Quoting::kArithmetic,
                                        .after_backslash = around.after_backslash});
  switch (around.quoting) {
    case Quoting::kWords:
    case Quoting::kOneWord:
      return '"' + expansion + '"';
    case Quoting::kSingle:
      return "'\"" + expansion + "\"'";
    default:
      return expansion;
  }
}

std::string ShellScript::expansion_of(const Variable& variable) {
  const auto index = static_cast<std::size_t>(std::ranges::find(variables_, variable) - variables_.begin());
  if (index == variables_.size()) {
    variables_.push_back(variable);
  }
  return "${" + variable_name(index) + "}";
}

Result<std::string> ShellScript::text(const TaskValues& values) const {
  std::string script;
  for (std::size_t index = 0; index < variables_.size(); ++index) {
    const Variable& variable = variables_[index];
    Result<std::string> value = fill(variable.placeholder, values);
    if (variable.is_integer) {
      value = as_integer(*value);
      LIMBER_TRY(value);
    }
    script += variable_name(index) + (variable.after_backslash ? "='\\'" : "=");
    append_quoted(script, *value);
    script += "; ";
  }
  return script + body_;
}

bool needs_no_shell(const Template& command, const ItemShape& shape) {
  return is_plain_command(with_holes(command)) &&
         std::ranges::none_of(placeholders_in(command),
                              [&](const Placeholder& placeholder) { return placeholder.is_several(shape); });
}

std::vector<std::string> split_at_blanks(std::string_view command) {
  std::vector<std::string> words;
  for (std::size_t begin = command.find_first_not_of(kBlanks); begin != std::string_view::npos;) {
    const std::size_t end = command.find_first_of(kBlanks, begin);
    words.emplace_back(command.substr(begin, end - begin));
    begin = command.find_first_not_of(kBlanks, end);
  }
  return words;
}

}  // namespace limber::worker
