#pragma once

#include <string>
#include <variant>

#include "model/ids.hpp"
#include "model/records.hpp"

namespace limber {

/// A task, by where it stands in a running job.
struct TaskRef {
  JobId job{};
  StepIndex step = 0;
  Position position = 0;

  auto operator<=>(const TaskRef&) const = default;
};

/// What the engine tells those who watch: the trace and the terminal.
namespace notice {

struct WorkerRequested {
  WorkerId worker{};
  std::string pool;
  MachineType type;
  std::string why;
};

/// An earlier coordinator requested it.
struct WorkerAdopted {
  WorkerId worker{};
  std::string pool;
  MachineType type;
};

struct WorkerReady {
  WorkerId worker{};
};

struct WorkerEnded {
  WorkerId worker{};
  /// Otherwise it was lost.
  bool released = true;
  std::string why;
};

/// One decision, about any number of a pool's workers.
struct PoolResized {
  std::string pool;
  int change = 0;
  /// Workers booting or ready, afterwards.
  int size = 0;
  std::string why;
};

struct TaskStarted {
  TaskRef task;
  WorkerId worker{};
  int attempt = 1;
};

struct TaskFinished {
  TaskRef task;
  AttemptRecord attempt;
};

struct Warning {
  std::string text;
};

}  // namespace notice

using Notice =
    std::variant<notice::WorkerRequested, notice::WorkerAdopted, notice::WorkerReady, notice::WorkerEnded,
                 notice::PoolResized, notice::TaskStarted, notice::TaskFinished, notice::Warning>;

}  // namespace limber
