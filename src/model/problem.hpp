#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>
#include <vector>

namespace limber {

/// A spot in a file that a user wrote. Lines and columns count from 1; 0 means unknown.
struct Place {
  std::string file;
  int line = 0;
  int column = 0;
  /// The line as written, or the part of a very long one that begins at `excerpt_column`.
  std::string excerpt;
  int excerpt_column = 1;
};

/// What went wrong, where, and what to do about it.
struct Problem {
  std::string cause;
  std::string fix;
  std::optional<Place> place;
};

template <typename T = void>
using Result = tl::expected<T, Problem>;

inline tl::unexpected<Problem> fail(Problem problem) {
  return tl::unexpected<Problem>(std::move(problem));
}

inline tl::unexpected<Problem> fail(std::string cause, std::string fix = {}) {
  return fail(Problem{.cause = std::move(cause), .fix = std::move(fix)});
}

/// Returns early with the problem of a failed Result.
#define LIMBER_TRY(result)                  \
  do {                                      \
    if (auto&& tried = (result); !tried) {  \
      return ::limber::fail(tried.error()); \
    }                                       \
  } while (false)

/// As users read it, with no final line end. With a place:
///
///     job.yaml:14:12: step "score" comes after "dok", which does not exist
///        14 |     after: [dok]
///           |             ^ did you mean "dock"?
///
/// Without one: the cause, then "; " and the fix.
std::string to_text(const Problem& problem);

/// Of ASCII letters only.
std::string lower_case(std::string_view text);

/// `did you mean "dock"?` for the nearest of `known`, or nothing if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Users' text made safe for one line of a terminal: control characters are escaped, and text past `width`
/// characters is cut.
std::string printable(std::string_view text, std::size_t width = 80);

}  // namespace limber
