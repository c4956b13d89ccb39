#pragma once

#include <sys/types.h>

#include <string>
#include <tl/expected.hpp>
#include <vector>

namespace limber::worker {

struct Invocation {
  std::vector<std::string> words;
  char* const* environment = nullptr;
  /// Absolute.
  std::string directory;
  /// What become the standard streams. Each is above 2.
  int in = -1;
  int out = -1;
  int err = -1;
};

/// Starts processes, each in a new group, with default signal handling and none of this process's
/// descriptors. Unlike posix_spawn, it can tie a process to its lifeline before the program runs.
class Spawner {
 public:
  /// Notes which signals this process handles or ignores; that must not change afterwards.
  Spawner();

  /// The kernel kills the group when the write end of `lifeline`, a pipe, closes. Fails with an error number.
  tl::expected<pid_t, int> spawn(const std::string& file, Invocation& invocation, int lifeline) const;

 private:
  std::vector<int> signals_to_reset_;
};

}  // namespace limber::worker
