#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/effects.hpp"
#include "pilot/pilot.hpp"

namespace limber::sim {

/// Numbers every machine that there has been, from 0.
using HostId = std::uint32_t;

/// What truly became of one machine.
struct Life {
  /// For one that was started by hand, not before it is welcomed.
  WorkerId worker{};
  /// Nothing for one that was started by hand.
  std::optional<PoolIndex> pool;
  MachineType type;
  Billing billing;
  Time requested;
  /// After its queue wait and its boot. It may have ended before.
  Time starts;
  std::optional<Time> ended;
};

/// Is told of what happens in a simulation, as it happens.
class Witness {
 public:
  virtual ~Witness() = default;

  virtual void on_notice(const Notice& /*notice*/) {}
  virtual void on_commit(const Record& /*record*/) {}
  /// Before the provider acts on it.
  virtual void on_launch(const effect::Launch& /*launch*/) {}
  virtual void on_start(HostId /*host*/, const pilot::Spawn& /*spawn*/) {}
  virtual void on_signal(AttemptId /*attempt*/) {}
  virtual void on_end(HostId /*host*/, const Attempt& /*attempt*/, const Outcome& /*outcome*/) {}
  /// Before the pool's `max` is changed.
  virtual void on_max_changing(PoolIndex /*pool*/) {}
};

using Witnesses = std::vector<Witness*>;

}  // namespace limber::sim
