#include <csignal>
#include <span>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  // A closed pipe and a full quota are errors to report, and no reason to die with workers running.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const std::span words(argv, argc);
  return static_cast<int>(limber::cli::run_command_line({words.begin() + 1, words.end()}));
}
