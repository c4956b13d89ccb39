#pragma once

#include <string>
#include <vector>

#include "model/messages.hpp"
#include "model/placeholders.hpp"

namespace limber::worker {

/// The environment of a step's tasks: this process's own, then Recipe::env, then Limber's variables. What is
/// the same for all of them is built once.
class Environment {
 public:
  Environment(const StepDefinition& step, const ItemShape& shape);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  /// As execve takes it. Good until the next call.
  char* const* of(const Attempt& attempt, const TaskValues& values, const std::string& directory);

 private:
  std::string step_name_;
  /// Each is `NAME=value`.
  std::vector<std::string> constant_;
  std::vector<Template> templates_;
  std::vector<std::string> varying_;
  std::vector<char*> pointers_;
};

}  // namespace limber::worker
