#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/placeholders.hpp"
#include "model/problem.hpp"
#include "worker/shell_syntax.hpp"

namespace limber::worker {

/// A shell command whose placeholders have become references to private variables. Values stand only in
/// single-quoted assignments in front of it, so none can run as code, even where a quote was misjudged.
class ShellScript {
 public:
  ShellScript(const Template& command, const ItemShape& shape);

  /// Fails if a value in `$(( ))` is no integer.
  Result<std::string> text(const TaskValues& values) const;

 private:
  struct Variable {
    Placeholder placeholder;
    bool is_integer = false;
    bool after_backslash = false;

    bool operator==(const Variable&) const = default;
  };

  std::string reference(const Placeholder& placeholder, Surroundings around, const ItemShape& shape);
  std::string expansion_of(const Variable& variable);

  std::vector<Variable> variables_;
  std::string body_;
};

/// Whether `split_at_blanks` gives the very words that a shell would start a program with.
bool needs_no_shell(const Template& command, const ItemShape& shape);

std::vector<std::string> split_at_blanks(std::string_view command);

}  // namespace limber::worker
