#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  // Else one of the job's files would take the number of a closed stream, and be written over.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
  // A closed pipe and a full quota are errors to report, and no reason to die with workers running.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const std::span words(argv, argc);
  return static_cast<int>(limber::cli::run_command_line({words.begin() + 1, words.end()}));
}
