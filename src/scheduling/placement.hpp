#pragma once

#include <optional>

#include "scheduling/slots.hpp"
#include "scheduling/workflow.hpp"

namespace limber::scheduling {

struct Match {
  Turn turn;
  Position position = 0;
  Wants wants;
  WorkerId worker{};
};

/// The first ready task that some worker has the room and the time for, and that worker. Notes in the
/// workflow which steps were passed over for lack of time alone.
std::optional<Match> next_match(Workflow& workflow, const Slots& slots, Time now);

}  // namespace limber::scheduling
