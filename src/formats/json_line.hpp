#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/records.hpp"

namespace limber::formats {

/// A flat JSON object, written without a tree, since a trace has millions. Keys need no escaping.
class JsonLine {
 public:
  JsonLine();

  /// Bytes that are not UTF-8 become U+FFFD.
  JsonLine& text(std::string_view key, std::string_view value);
  JsonLine& count(std::string_view key, std::int64_t value);
  JsonLine& flag(std::string_view key, bool value);
  JsonLine& seconds(std::string_view key, Duration value);
  /// Its worker, how it ended and what it used.
  JsonLine& attempt(const AttemptRecord& record);

  std::string close() &&;

 private:
  void begin(std::string_view key);

  std::string line_;
};

}  // namespace limber::formats
