#pragma once

#include <cstddef>
#include <string>

#include "formats/source.hpp"
#include "formats/yaml_tree.hpp"

namespace limber::formats {

/// How far the parser had come when it gave up.
struct SyntaxError {
  /// In yaml-cpp's words.
  std::string message;
  std::size_t offset = 0;
  /// The innermost list or map that had not ended, if any.
  const YamlNode* open = nullptr;
  /// The last scalar that was read, if any.
  const YamlNode* last_text = nullptr;
};

/// Names the slip that most likely lies behind the error.
Problem explain(const SyntaxError& error, const Source& source);

Problem unclosed_quote(const Source& source, std::size_t offset);
Problem unquoted_braces(const Source& source, std::size_t offset);

}  // namespace limber::formats
