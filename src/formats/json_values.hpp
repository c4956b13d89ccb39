#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "model/problem.hpp"
#include "model/units.hpp"

// How the model's values are written in JSON.
namespace limber::formats {

using Json = nlohmann::ordered_json;

inline double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline double amount(Money money) {
  return static_cast<double>(money.millionths) / 1e6;
}

inline std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// The parser's complaint, without its code, its place and the text that it had read.
inline std::string json_error_text(const Json::exception& error) {
  std::string_view text = error.what();
  const std::size_t dash = text.find(" - ");
  text.remove_prefix(dash != std::string_view::npos ? dash + 3 : text.find(' ') + 1);
  return "malformed JSON: " + printable(text.substr(0, text.find("; last read")), 120);
}

}  // namespace limber::formats
