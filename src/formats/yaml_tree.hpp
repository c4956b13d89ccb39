#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "formats/source.hpp"

namespace limber::formats {

/// A YAML node. Scalars are never converted: `007`, `no` and `null` are text.
struct YamlNode {
  enum class Kind { kEmpty, kText, kList, kMap };

  Kind kind = Kind::kEmpty;
  /// Written in brackets or braces.
  bool flow = false;
  /// An unquoted `null` or `~`.
  bool null_word = false;
  /// In Source::text().
  std::size_t offset = 0;
  std::string text;
  /// A list's entries, or a map's keys and values in turn. Keys are distinct text, and `<<` is resolved.
  std::vector<const YamlNode*> children;
};

/// An alias shares the node of its anchor, so nodes point to each other and must stay where they are.
using YamlNodes = std::deque<YamlNode>;

/// The nodes of the one document in `source`, the root first; none for an empty file. Refuses bad syntax,
/// repeated keys and whatever is past the limits.
YamlNodes parse_yaml(const Source& source);

}  // namespace limber::formats
