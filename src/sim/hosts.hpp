#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "sim/network.hpp"

namespace limber::sim {

/// What one process does.
struct Work {
  /// At speed 1.
  Duration length{};
  /// To its worker and back.
  Bytes transferred = 0;
  Bytes memory = 0;
  int exit_status = 0;
};

/// The machines, each with a real pilot and imagined processes.
class Hosts {
 public:
  using WorkOf = std::function<Work(const pilot::Spawn&)>;

  Hosts(Agenda& agenda, Network& network, const Site& site, const Delays& delays, const Witnesses& witnesses,
        WorkOf work_of);

  /// It dials after `delay`, and is gone at its pool's walltime.
  HostId start(const effect::Launch& launch, Duration delay);
  HostId start_by_hand(Resources size);
  /// May be repeated.
  void power_off(HostId id);
  /// Its pilot does nothing more, and the machine stays.
  void freeze(HostId id) { hosts_[id].pilot.reset(); }
  void reclaim(HostId id, Duration notice);
  void tell_to_end(HostId id) { tell(id, pilot::ToldToEnd{}); }
  void cut(HostId id, Duration duration) { network_.cut(id, duration); }
  void tell(HostId id, const pilot::Event& event);

  /// By host.
  const std::vector<Life>& lives() const { return lives_; }
  const std::set<HostId>& up_in(PoolIndex pool) const;
  std::int64_t processes() const { return processes_; }

 private:
  struct Process {
    Attempt attempt;
    Time started;
    Bytes memory = 0;
    int exit_status = 0;
    /// Among its host's.
    std::uint32_t number = 0;
  };

  /// All that a task touches lies together: with thousands of hosts, most of the time goes to cache misses.
  struct Host {
    std::vector<Process> running;
    Time wake_at = kNever;
    std::optional<Bytes> bandwidth;
    int speed_thousandths = 1000;
    std::uint32_t processes_started = 0;
    std::optional<pilot::Pilot> pilot;
  };

  HostId add(Life life, pilot::Settings settings);
  void act(HostId id, pilot::Effect& effect);
  void spawn(HostId id, const pilot::Spawn& spawn);
  static Duration time_for(const Host& host, const Work& work);
  void sample_memory(HostId id);
  template <typename Matches>
  void end_process(HostId id, Ending ending, Matches matches);

  Agenda& agenda_;
  Network& network_;
  const Site& site_;
  const Delays& delays_;
  const Witnesses& witnesses_;
  WorkOf work_of_;
  std::deque<Host> hosts_;
  std::vector<Life> lives_;
  /// By pool.
  std::vector<std::set<HostId>> up_;
  std::int64_t processes_ = 0;
};

}  // namespace limber::sim
