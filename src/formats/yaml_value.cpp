#include "formats/yaml_value.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "formats/yaml_syntax.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

using Kind = YamlNode::Kind;

bool contains(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool is_name_byte(char byte) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  return static_cast<unsigned char>(byte) >= 0x80U || kAllowed.find(byte) != std::string_view::npos;
}

/// U+0080 to U+00A0: control characters, and the no-break space that comes with text pasted from a page.
bool has_hidden_character(std::string_view name) {
  return std::ranges::adjacent_find(name, [](char first, char second) {
           return first == '\xC2' && static_cast<unsigned char>(second) <= 0xA0U;
         }) != name.end();
}

}  // namespace

Value Value::root(const Source& source, const YamlNodes& nodes, std::string_view example) {
  const std::string fix = fmt::format("it should begin like {}", example);
  if (nodes.empty() || nodes.front().kind == Kind::kEmpty) {
    formats::refuse({.file = source.file()}, "the file is empty", fix);
  }
  const Value root(source, nodes.front(), nodes.front());
  if (root.kind() != Kind::kMap) {
    root.refuse("the file does not consist of keys and values", fix);
  }
  return root;
}

Place Value::place() const {
  // A missing value has no place of its own.
  return kind() == Kind::kEmpty ? key_place() : source_->place(node_->offset);
}

void Value::refuse(std::string cause, std::string fix) const {
  formats::refuse(place(), std::move(cause), std::move(fix));
}

void Value::refuse_key(std::string cause, std::string fix) const {
  formats::refuse(key_place(), std::move(cause), std::move(fix));
}

std::vector<Value> Value::members(std::string_view example) const {
  if (kind() == Kind::kEmpty) {
    refuse(in_quotes(key()) + " has nothing under it",
           fmt::format("indent its keys below it, like {}", example));
  }
  if (kind() != Kind::kMap) {
    refuse(fmt::format("{} takes keys and values, not {}", in_quotes(key()),
                       kind() == Kind::kList ? "a list" : "text"),
           fmt::format("write them like {}", example));
  }
  std::vector<Value> values;
  for (std::size_t index = 0; index < node_->children.size(); index += 2) {
    values.push_back({*source_, *node_->children[index], *node_->children[index + 1]});
  }
  return values;
}

std::optional<Value> Value::find(std::string_view key) const {
  for (std::size_t index = 0; kind() == Kind::kMap && index < node_->children.size(); index += 2) {
    if (node_->children[index]->text == key) {
      return Value(*source_, *node_->children[index], *node_->children[index + 1]);
    }
  }
  return std::nullopt;
}

std::vector<Value> Value::one_or_many() const {
  if (kind() != Kind::kList) {
    return {*this};
  }
  std::vector<Value> values;
  values.reserve(node_->children.size());
  for (const YamlNode* entry : node_->children) {
    values.push_back({*source_, *key_, *entry});
  }
  return values;
}

const std::string& Value::any_text() const {
  if (kind() == Kind::kMap && source_->text().substr(node_->offset).starts_with('{')) {
    formats::refuse(unquoted_braces(*source_, node_->offset));
  }
  if (kind() == Kind::kMap) {
    refuse(in_quotes(key()) + " takes text here, and YAML reads this as a key and a value",
           "put it in quotes, or check its indentation");
  }
  if (kind() == Kind::kList) {
    refuse(in_quotes(key()) + " takes one value here, not a list",
           "if the brackets are text, put it in quotes");
  }
  return node_->text;
}

const std::string& Value::text() const {
  if (is_blank(any_text())) {
    refuse(in_quotes(key()) + " lacks a value", "give one, or leave the key out");
  }
  return node_->text;
}

const std::string& Value::path() const {
  if (node_->null_word) {
    refuse(fmt::format("{} takes a path, and {} means nothing in YAML", in_quotes(key()), node_->text),
           "leave the key out, or put the path in quotes");
  }
  return text();
}

bool Value::boolean() const {
  const std::string word = lower_case(text());
  if (contains({"true", "yes", "on"}, word)) {
    return true;
  }
  if (!contains({"false", "no", "off"}, word)) {
    refuse(in_quotes(text()) + " is neither true nor false");
  }
  return false;
}

int Value::count(int least, int most) const {
  return static_cast<int>(checked(parse_count(text(), least, most)));
}

Duration Value::duration() const {
  return checked(parse_duration(text()));
}

Duration Value::positive_duration() const {
  const Duration length = duration();
  if (length == 0s) {
    refuse(in_quotes(key()) + " must be more than 0", "give a duration like 90s, or leave the key out");
  }
  return length;
}

Bytes Value::size() const {
  const Bytes bytes = checked(parse_size(text()));
  if (bytes > 0 && text().find_first_not_of("0123456789. ") == std::string::npos) {
    refuse(fmt::format("the size {} has no unit", in_quotes(text())),
           fmt::format("write {0}M or {0}G", trimmed(text())));
  }
  return bytes;
}

bool KeySet::has(std::string_view key) const {
  return contains(known, key) || contains(unsupported, key);
}

void KeySet::check(const Value& member, std::string_view owner) const {
  const std::string& key = member.key();
  if (contains(known, key)) {
    return;
  }
  if (contains(unsupported, lower_case(key))) {
    member.refuse_key(in_quotes(key) + " is not supported yet", "remove it");
  }
  member.refuse_key(fmt::format("unknown key {} in {}", in_quotes(key), owner),
                    key.find_first_of(":=") != std::string::npos
                        ? "put a colon and a space between key and value"
                        : suggestion_or_list(key, known, "the keys are"));
}

void check_version(const Value& root) {
  if (const auto version = root.find("version"); version && version->text() != "1") {
    version->refuse(fmt::format("version {} is not known", in_quotes(version->text())),
                    "this release of Limber reads version 1");
  }
}

void check_name(const std::string& name, std::string_view noun, const Place& place) {
  constexpr std::size_t kLongest = 255;
  if (name.empty() || !std::ranges::all_of(name, is_name_byte) || has_hidden_character(name)) {
    refuse(place, fmt::format("{} cannot be the name of a {}", in_quotes(name), noun),
           "use only letters, digits, _, - and .");
  }
  if (name.size() > kLongest) {
    refuse(place, fmt::format("the name of this {} is longer than {} bytes", noun, kLongest));
  }
}

}  // namespace limber::formats
