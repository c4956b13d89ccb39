#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "model/problem.hpp"

// Inside this layer a mistake in a file is thrown. Each public function catches it with `attempt`.
namespace limber::formats {

struct Refusal {
  Problem problem;
};

[[noreturn]] inline void refuse(Problem problem) {
  throw Refusal{std::move(problem)};
}

[[noreturn]] inline void refuse(Place place, std::string cause, std::string fix = {}) {
  refuse(Problem{.cause = std::move(cause), .fix = std::move(fix), .place = std::move(place)});
}

template <typename Read>
Result<std::invoke_result_t<Read>> attempt(Read read) {
  try {
    return read();
  } catch (Refusal& refusal) {
    return fail(std::move(refusal.problem));
  }
}

/// Users' text, for a message.
inline std::string in_quotes(std::string_view text) {
  return '"' + printable(text) + '"';
}

}  // namespace limber::formats
