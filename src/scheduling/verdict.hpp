#pragma once

#include "model/job.hpp"
#include "model/messages.hpp"
#include "model/records.hpp"

namespace limber::scheduling {

/// Whether a worker's end may be the doing of a task that it ran.
enum class Blame { kUnknown, kNotTheTasks };

struct Judgement {
  Verdict verdict = Verdict::kDone;
  /// What the task carries into its next attempt, if it has one.
  Setbacks setbacks;
};

/// Whether an attempt is its task's result, and what the next one costs and gets. `most_memory` is that of
/// the largest worker that the task could have.
Judgement judge(const Step& step, const Attempt& attempt, const Outcome& outcome, Blame blame,
                Setbacks before, Bytes most_memory);

}  // namespace limber::scheduling
