#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.hpp"
#include "model/units.hpp"

namespace limber {

/// The pool of workers that were started by hand. No site file may define it, and any step may name it.
inline constexpr std::string_view kManualPool = "manual";

inline constexpr Duration kDefaultLease = 5min;

struct MachineType {
  /// Empty in a pool without `types`.
  std::string name;
  Resources size;
  Money hourly_price;
  /// Against other types; 1000 is `speed: 1`.
  int speed_thousandths = 1000;

  /// How long it takes over a task that lasts `length` at speed 1, and the other way round.
  Duration time_for(Duration length) const { return length * 1000 / speed_thousandths; }
  Duration length_of(Duration time) const { return time * speed_thousandths / 1000; }
};

struct Billing {
  enum class From { kRequest, kStart };

  From from = From::kRequest;
  Duration unit = 1s;
  Duration minimum{};

  /// For a worker that was held for `held`.
  Duration billed(Duration held) const;
  Money cost(Money hourly_price, Duration held) const;
};

struct LaunchRate {
  int launches = 0;
  Duration per{};
};

/// What the reconciler must know of a provider. These follow from its kind; users do not set them.
struct ProviderTraits {
  /// Between routine listings.
  Duration list_every = 1s;
  /// The least time between two listings, when an answer is awaited.
  Duration list_gap = 2ms;
  /// How long an accepted launch may be missing from a complete listing.
  Duration listing_lag{};
  /// Only in a simulation: its workers never fall silent, so heartbeats are left out.
  bool is_never_silent = false;
  /// Only in a simulation: its `initial` workers are up at time 0, which says nothing of its boot time.
  bool starts_warm = false;
};

/// How a pool behaves in a simulation. No policy is shown this, and a live run ignores it.
struct PoolBehaviour {
  /// Each boot takes up to this much more or less than Pool::boot.
  Duration boot_spread{};
  /// The mean wait before a boot begins.
  Duration queue_wait{};
  /// The mean life of a machine until it is taken back, and the warning that it gets.
  std::optional<Duration> reclaim_after;
  Duration reclaim_notice{};
  /// How many machines there are to be had: in all, and by MachineType::name.
  std::optional<int> capacity;
  std::map<std::string, int> type_capacity;
  /// Each second, to and from one worker. Without it, transfers are free.
  std::optional<Bytes> bandwidth;
};

struct Pool {
  std::string name;
  std::string provider = "local";
  /// Never empty.
  std::vector<MachineType> types;
  Billing billing;
  Duration boot{};
  /// The longest that a machine lives, from its start.
  std::optional<Duration> walltime;
  int min = 0;
  int max = 1;
  int initial = 0;
  std::optional<LaunchRate> launch_rate;
  Duration lease = kDefaultLease;
  ProviderTraits traits;
  PoolBehaviour behaviour;
};

/// Where workers find the coordinator.
struct Reach {
  /// An IP address.
  std::string listen = "127.0.0.1";
  /// Both 0 for any free port.
  std::uint16_t first_port = 0;
  std::uint16_t last_port = 0;
  std::vector<std::string> advertise;
};

struct Site {
  /// As in the file.
  std::vector<Pool> pools;
  Reach reach;
};

}  // namespace limber
