#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/source.hpp"
#include "formats/yaml_tree.hpp"
#include "model/units.hpp"

namespace limber::formats {

/// A node with the key that it stands under. Each reader refuses a value of another shape, at its place.
class Value {
 public:
  /// The root. Refuses a file that is not a mapping; `example` shows how one begins.
  static Value root(const Source& source, const YamlNodes& nodes, std::string_view example);

  YamlNode::Kind kind() const { return node_->kind; }
  /// For a list's entry, the list's key. Empty for the root.
  const std::string& key() const { return key_->text; }
  Place place() const;
  Place key_place() const { return source_->place(key_->offset); }

  [[noreturn]] void refuse(std::string cause, std::string fix = {}) const;
  [[noreturn]] void refuse_key(std::string cause, std::string fix = {}) const;

  /// The values of a mapping, in order. `example` shows one in a refusal.
  std::vector<Value> members(std::string_view example) const;
  std::optional<Value> find(std::string_view key) const;
  /// The entries of a list, or else this value alone.
  std::vector<Value> one_or_many() const;

  /// A missing value is empty text.
  const std::string& any_text() const;
  /// Not blank.
  const std::string& text() const;
  const std::string& path() const;
  bool boolean() const;
  int count(int least, int most) const;
  Duration duration() const;
  Duration positive_duration() const;
  /// With a unit, unless it is 0.
  Bytes size() const;

  template <typename T>
  T checked(Result<T> parsed) const {
    if (!parsed) {
      refuse(parsed.error().cause, parsed.error().fix);
    }
    return *std::move(parsed);
  }

 private:
  Value(const Source& source, const YamlNode& key, const YamlNode& node)
      : source_(&source), key_(&key), node_(&node) {}

  const Source* source_;
  const YamlNode* key_;
  const YamlNode* node_;
};

/// The keys that one kind of mapping takes.
struct KeySet {
  std::vector<std::string> known;
  /// Part of the file format, but refused for now.
  std::vector<std::string> unsupported;

  bool has(std::string_view key) const;
  /// Refuses a member with any other key. `owner` ends the phrase `unknown key "x" in`.
  void check(const Value& member, std::string_view owner) const;
};

void check_version(const Value& root);

/// Refuses, at `place`, a name that cannot be that of a `noun`: a step, a pool or a type.
void check_name(const std::string& name, std::string_view noun, const Place& place);

}  // namespace limber::formats
