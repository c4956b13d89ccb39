#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace limber::worker {

/// Stands in a shell command where a value is wanted. No command holds it otherwise.
inline constexpr char kHole = '\0';

/// What the shell would make of the text at a hole.
struct Surroundings {
  enum class Quoting {
    /// Unquoted, where several words may stand.
    kWords,
    /// Unquoted, in an assignment, a redirection or `${name:-word}`.
    kOneWord,
    kSingle,
    /// Also a here-document or a comment.
    kDouble,
    kArithmetic,
  };

  Quoting quoting = Quoting::kWords;
  /// A backslash stood before the hole. It was taken out, and belongs in front of the value.
  bool after_backslash = false;
};

/// Replaces each hole, in order, with what `reference` gives for it, and otherwise keeps the meaning of the
/// command. A here-document with a hole and a quoted delimiter becomes one in which references are expanded.
std::string fill_holes(std::string_view command, const std::function<std::string(Surroundings)>& reference);

/// Whether a shell would only split this at its blanks and start a program, if each hole is quoted.
bool is_plain_command(std::string_view command);

}  // namespace limber::worker
