#pragma once

#include <string>

#include "model/units.hpp"

namespace limber {

/// How an attempt ended. The numbers are stored in journals.
enum class Ending {
  /// By itself, with Outcome::code as its exit status.
  kExited = 0,
  /// By the signal Outcome::code, which Limber did not send.
  kSignalled = 1,
  kTimedOut = 2,
  kOutOfMemory = 3,
  /// At the coordinator's order, or because its worker was told to end.
  kStopped = 4,
  kWorkerLost = 5,
  /// Outcome::detail says why.
  kCouldNotStart = 6,
  /// It exited with 0, but Outcome::detail names a missing output, or says why its output was not kept.
  kIncomplete = 7,
};

struct Usage {
  Duration wall{};
  Duration cpu{};
  Bytes peak_memory = 0;

  bool operator==(const Usage&) const = default;
};

/// What an attempt printed: standard output, then standard error, in one stretch of the job's output file.
struct Output {
  /// Set by the coordinator; it does not travel.
  Bytes offset = 0;
  Bytes stdout_size = 0;
  Bytes stderr_size = 0;
  /// A stream went past Recipe::max_output. The stored text marks the cut.
  bool cut = false;

  Bytes size() const { return stdout_size + stderr_size; }
  bool operator==(const Output&) const = default;
};

struct Outcome {
  Ending ending = Ending::kExited;
  int code = 0;
  std::string detail;
  Usage usage;
  Output output;

  bool ok() const { return ending == Ending::kExited && code == 0; }
  bool operator==(const Outcome&) const = default;
};

/// "exit status 3", "timed out after 1h".
std::string to_text(const Outcome& outcome);

}  // namespace limber
