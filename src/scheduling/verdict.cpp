#include "scheduling/verdict.hpp"

#include <algorithm>

namespace limber::scheduling {
namespace {

/// A task that has lost this many workers is taken to be what kills them.
constexpr int kMostWorkersLost = 5;

}  // namespace

Judgement judge(const Step& step, const Attempt& attempt, const Outcome& outcome, Blame blame,
                Setbacks before, Bytes most_memory) {
  Setbacks after = before;
  after.attempts = attempt.number;
  if (outcome.ok()) {
    return {Verdict::kDone, after};
  }
  switch (outcome.ending) {
    case Ending::kStopped:
      return {Verdict::kRerun, after};
    case Ending::kWorkerLost:
      after.workers_lost += blame == Blame::kUnknown ? 1 : 0;
      return {after.workers_lost < kMostWorkersLost ? Verdict::kRerun : Verdict::kFailed, after};
    case Ending::kOutOfMemory: {
      if (attempt.reserved.memory >= most_memory || outcome.usage.peak_memory > most_memory) {
        return {Verdict::kFailed, after};
      }
      // Twice nothing would be nothing, so a task that reserved none starts from what it used.
      const Bytes base = attempt.reserved.memory > 0 ? attempt.reserved.memory : outcome.usage.peak_memory;
      after.raised_memory = std::min(2 * std::max(base, kMiB), most_memory);
      return {Verdict::kRerun, after};
    }
    default:
      return {after.retries_used++ < step.retries ? Verdict::kRetry : Verdict::kFailed, after};
  }
}

}  // namespace limber::scheduling
