#pragma once

#include <sys/types.h>

#include "model/problem.hpp"
#include "worker/descriptor.hpp"
#include "worker/spawner.hpp"

namespace limber::worker {

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};

Result<Pipe> open_pipe();

/// The leader of a new process group.
struct Process {
  pid_t id = 0;
  /// The kernel kills the group when this closes, as it does when the worker is killed.
  Descriptor lifeline;
};

/// Finds the program as execvp would, with the invocation's own PATH and directory, and starts it.
Result<Process> start_process(Invocation invocation, const Spawner& spawner);

}  // namespace limber::worker
