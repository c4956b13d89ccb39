#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/hosts.hpp"

namespace limber::sim {

/// The provider of every pool: `launch`, `list` and `terminate`, as PoolBehaviour and Faults say.
class Pools {
 public:
  Pools(Agenda& agenda, Hosts& hosts, const Site& site, const Faults& faults, std::uint64_t seed);

  LaunchResult launch(const effect::Launch& launch);
  Inventory list(PoolIndex pool);
  /// False if it is refused.
  bool terminate(const effect::Terminate& order);

 private:
  struct State {
    std::int64_t machines_started = 0;
    /// The time that the latest listing showed. None shows an earlier one.
    Time shown;
  };

  std::optional<launch::Refused> refusal(const effect::Launch& launch) const;
  HostId start_machine(const effect::Launch& launch);

  Agenda& agenda_;
  Hosts& hosts_;
  const Site& site_;
  const Faults& faults_;
  std::uint64_t seed_;
  Random random_;
  std::map<PoolIndex, State> states_;
  /// By host: when it leaves the queue and begins to boot.
  std::vector<Time> queued_until_;
};

}  // namespace limber::sim
