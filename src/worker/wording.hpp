#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "model/problem.hpp"

// Parts of messages.
namespace limber::worker {

inline std::string error_text(int error = errno) {
  return std::generic_category().message(error);
}

inline std::string in_quotes(const std::string& path) {
  constexpr std::size_t kWidth = 300;
  return '"' + printable(path, kWidth) + '"';
}

}  // namespace limber::worker
