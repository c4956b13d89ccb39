#pragma once

#include <string_view>

#include "formats/input.hpp"
#include "formats/recorded_tasks.hpp"

namespace limber::formats {

struct JsonToken {
  enum class Kind { kObject, kList, kText, kNumber, kBoolean, kNull };

  Kind kind = Kind::kNull;
  /// Empty in a list, and for the root.
  std::string_view key;
  std::string_view text;
  double number = 0;
  /// Where it begins.
  Spot spot;
};

class JsonVisitor {
 public:
  virtual ~JsonVisitor() = default;

  /// For an object or a list, says whether to visit what is in it.
  virtual bool visit(const JsonToken& token) = 0;
  /// The end of one that was entered.
  virtual void leave() = 0;
};

/// Visits one JSON value as it is read, and keeps none of it. Refuses malformed text, at its place.
void visit_json(Input& input, JsonVisitor& visitor);

}  // namespace limber::formats
