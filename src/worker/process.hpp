#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "model/problem.hpp"
#include "worker/descriptor.hpp"

namespace limber::worker {

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

Result<Pipe> open_pipe();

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

/// The leader of a new process group.
struct Process {
  pid_t id = 0;
  /// The kernel kills the group when this closes, as it does when the worker is killed.
  Descriptor lifeline;
};

/// Finds the program as execvp would, with the invocation's own PATH and directory, and starts it with
/// default signal handling and none of this process's descriptors.
Result<Process> start_process(Invocation invocation);

}  // namespace limber::worker
