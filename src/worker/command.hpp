#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/placeholders.hpp"
#include "worker/shell_script.hpp"

namespace limber::worker {

inline constexpr const char* kShell = "/bin/sh";

/// A step's wrapper and command, read once.
class Command {
 public:
  Command(const Recipe& recipe, const ItemShape& shape);

  /// The program and its arguments. Never empty.
  Result<std::vector<std::string>> words(const TaskValues& values) const;

 private:
  void add_words(const std::vector<std::string>& words, const ItemShape& shape);

  std::vector<Template> words_;
  std::optional<ShellScript> script_;
  bool item_is_command_ = false;
};

}  // namespace limber::worker
