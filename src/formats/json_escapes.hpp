#pragma once

#include <string>

namespace limber::formats {

/// JSON writes a character past U+FFFF as two `\u` escapes, which yaml-cpp rejects. Turns each such pair into
/// YAML's one `\U` escape, and pads after the string, so that everything else keeps its offset.
void join_surrogate_pairs(std::string& json);

}  // namespace limber::formats
