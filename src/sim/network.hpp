#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/agenda.hpp"
#include "sim/conditions.hpp"
#include "sim/witness.hpp"

namespace limber::sim {

/// The connections between workers and the coordinator. Nothing is delivered from within a call.
class Network {
 public:
  using ToEngine = std::function<void(const Event&)>;
  using ToPilot = std::function<void(HostId, const pilot::Event&)>;

  Network(Agenda& agenda, const Delays& delays, const Faults& faults, std::uint64_t seed, ToEngine to_engine,
          ToPilot to_pilot);

  // The coordinator's end.
  void listen() { is_listening_ = true; }
  /// Closes every link.
  void stop_listening();
  void send(LinkId link, Order order);
  void close(LinkId link);

  // A worker's end.
  void add_host() { lines_.emplace_back(); }
  void dial(HostId host);
  void send(HostId host, Report report);
  void hang_up(HostId host);
  /// Hangs up for good.
  void unplug(HostId host);

  /// Silently, in both directions.
  void cut(HostId host, Duration duration);
  /// Its connection, if both ends have it and it has lost nothing.
  std::optional<LinkId> sound_link(HostId host) const;

 private:
  struct Line {
    std::optional<LinkId> link;
    /// `link` carries nothing any more, though neither end may know.
    bool is_broken = false;
    bool is_unplugged = false;
    Time cut_until;
    /// When the latest message each way arrives.
    Time inbound_at;
    Time outbound_at;
  };

  void to_worker(LinkId link, pilot::Event event);
  Time arrival(Time& latest);
  void maybe_lose(HostId host);
  std::optional<HostId> host_on(LinkId link) const { return open_links_[number(link) - 1]; }

  Agenda& agenda_;
  const Delays& delays_;
  const Faults& faults_;
  Random random_;
  ToEngine to_engine_;
  ToPilot to_pilot_;
  bool is_listening_ = false;
  /// By host.
  std::vector<Line> lines_;
  /// By link, from 1: its host, while the coordinator holds it open.
  std::vector<std::optional<HostId>> open_links_;
};

}  // namespace limber::sim
