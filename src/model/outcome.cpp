#include "model/outcome.hpp"

#include <cstring>

#include "model/quantities.hpp"

namespace limber {
namespace {

std::string signal_text(int number) {
  const char* name = sigabbrev_np(number);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(number);
}

std::string with_detail(const std::string& text, const std::string& detail) {
  return detail.empty() ? text : text + ": " + detail;
}

}  // namespace

std::string to_text(const Outcome& outcome) {
  switch (outcome.ending) {
    case Ending::kExited:
      return "exit status " + std::to_string(outcome.code);
    case Ending::kSignalled:
      return "killed by " + signal_text(outcome.code);
    case Ending::kTimedOut:
      return "timed out after " + duration_text(outcome.usage.wall);
    case Ending::kOutOfMemory:
      return outcome.usage.peak_memory > 0 ? "ran out of memory at " + size_text(outcome.usage.peak_memory)
                                           : "ran out of memory";
    case Ending::kStopped:
      return with_detail("stopped", outcome.detail);
    case Ending::kWorkerLost:
      return with_detail("lost its worker", outcome.detail);
    case Ending::kCouldNotStart:
      return with_detail("could not start", outcome.detail);
    case Ending::kIncomplete:
      return outcome.detail.empty() ? "incomplete" : outcome.detail;
  }
  return "ended";
}

}  // namespace limber
