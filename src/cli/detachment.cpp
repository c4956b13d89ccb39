#include "cli/detachment.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "cli/streams.hpp"

namespace limber::cli {
namespace {

constexpr int kSignalledExit = 128;

[[noreturn]] void await_child(pid_t child, int from_child) {
  if (char sign = 0; read(from_child, &sign, 1) == 1) {
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : kSignalledExit + WTERMSIG(status));
}

void redirect(int descriptor, const char* file, int flags) {
  const int opened = open(file, flags | O_CLOEXEC, 0600);
  dup2(opened, descriptor);
  close(opened);
}

/// Besides the standard streams.
std::vector<int> inherited_descriptors() {
  std::vector<int> descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    // The listing's own descriptor closes on exec, as no inherited one can.
    const int descriptor = std::stoi(entry.path().filename());
    if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0) {
      descriptors.push_back(descriptor);
    }
  }
  return descriptors;
}

}  // namespace

Result<Detachment> Detachment::begin() {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    return fail(fmt::format("cannot detach: {}", std::strerror(errno)));
  }
  close(ends[child == 0 ? 0 : 1]);
  if (child != 0) {
    await_child(child, ends[0]);
  }
  return Detachment(ends[1], inherited_descriptors());
}

void Detachment::let_go(const std::filesystem::path& log) const {
  setsid();
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
  redirect(STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND);
  std::ranges::for_each(inherited_, close);
  write_all(to_parent_, "+");
  close(to_parent_);
}

}  // namespace limber::cli
