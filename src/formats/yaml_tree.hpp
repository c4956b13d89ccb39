#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "formats/source.hpp"

namespace limber::formats {

/// A YAML node. Scalars are never converted: `007`, `no` and `null` are text.
struct Node {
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
  std::vector<const Node*> children;
};

/// An alias shares the node of its anchor, so nodes point to each other and must stay where they are.
using Nodes = std::deque<Node>;

/// The nodes of the one document in `source`, the root first; none for an empty file. Refuses bad syntax,
/// repeated keys and whatever is past the limits.
Nodes parse_yaml(const Source& source);

}  // namespace limber::formats
