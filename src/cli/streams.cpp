#include "cli/streams.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace limber::cli {

Result<> write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    if (const ssize_t written = write(descriptor, text.data(), text.size()); written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return fail(fmt::format("cannot write to standard {}: {}",
                              descriptor == STDOUT_FILENO ? "output" : "error", std::strerror(errno)));
    }
  }
  return {};
}

void tell(std::string_view text) {
  write_all(STDERR_FILENO, text);
}

bool is_closed_pipe(const Problem& problem) {
  return problem.cause.ends_with(std::strerror(EPIPE));
}

}  // namespace limber::cli
