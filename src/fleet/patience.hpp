#pragma once

#include "model/units.hpp"

// How long the fleet waits for things.
namespace limber::fleet {

/// Beyond three boot times, for a launched worker's first call.
inline constexpr Duration kJoinSlack = 1min;
/// Besides, for a machine that is listed as queued. Some providers keep an impossible request for ever.
inline constexpr Duration kQueuePatience = 24h;
/// Beyond its lease, so that a silent worker has stopped its tasks before they are run elsewhere.
inline constexpr Duration kLeaseSlack = 5s;
/// With nothing to record, a coordinator still writes to its journal this often. The next one bills leases
/// from the last write, so this and a task's time to stop must fit in kLeaseSlack.
inline constexpr Duration kIdleCommitGap = 2s;
/// For a worker to call again after a restart, or after its connection was closed. One that lives and can
/// reach us dials at least once a second.
inline constexpr Duration kReturnGrace = 10s;
/// For a worker with no work to answer a Drain.
inline constexpr Duration kDrainGrace = 10s;
/// For a worker whose machine is about to end to stop its tasks, which get up to half a minute.
inline constexpr Duration kExpiryGrace = 40s;
inline constexpr Duration kTerminateAgainAfter = 1s;
/// For a machine to go. After that the user is told, and its record stays open in the journal.
inline constexpr Duration kTerminationPatience = 2min;

}  // namespace limber::fleet
