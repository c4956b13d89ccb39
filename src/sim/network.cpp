#include "sim/network.hpp"

#include <algorithm>
#include <utility>

namespace limber::sim {

Network::Network(Agenda& agenda, const Delays& delays, const Faults& faults, std::uint64_t seed,
                 ToEngine to_engine, ToPilot to_pilot)
    : agenda_(agenda),
      delays_(delays),
      faults_(faults),
      random_(seed, Random::Stream::kNetwork),
      to_engine_(std::move(to_engine)),
      to_pilot_(std::move(to_pilot)) {}

void Network::stop_listening() {
  is_listening_ = false;
  for (std::uint64_t link = 1; link <= open_links_.size(); ++link) {
    close(LinkId{link});
  }
}

void Network::send(LinkId link, Order order) {
  to_worker(link, std::move(order));
}

void Network::close(LinkId link) {
  to_worker(link, pilot::Disconnected{});
  open_links_[number(link) - 1].reset();
}

void Network::dial(HostId host) {
  agenda_.after(delays_.message, [this, host] {
    Line& line = lines_[host];
    if (line.is_unplugged || !is_listening_ || agenda_.now() < line.cut_until) {
      to_pilot_(host, pilot::Disconnected{"no answer"});
      return;
    }
    open_links_.emplace_back(host);
    line = {.link = LinkId{open_links_.size()}};
    to_pilot_(host, pilot::Connected{});
  });
}

void Network::send(HostId host, Report report) {
  maybe_lose(host);
  Line& line = lines_[host];
  if (line.is_broken) {
    return;
  }
  agenda_.at(arrival(line.outbound_at), [this, link = line.link.value(), said = std::move(report)]() mutable {
    if (host_on(link)) {
      to_engine_(event::Heard{link, std::move(said)});
    }
  });
}

void Network::hang_up(HostId host) {
  Line& line = lines_[host];
  const auto link = std::exchange(line.link, std::nullopt);
  if (!link || agenda_.now() < line.cut_until) {
    return;
  }
  agenda_.at(arrival(line.outbound_at), [this, link] {
    if (std::exchange(open_links_[number(*link) - 1], std::nullopt)) {
      to_engine_(event::LinkClosed{*link});
    }
  });
}

void Network::unplug(HostId host) {
  lines_[host].is_unplugged = true;
  hang_up(host);
}

void Network::cut(HostId host, Duration duration) {
  Line& line = lines_[host];
  line.cut_until = std::max(line.cut_until, agenda_.now() + duration);
  if (!line.link) {
    return;
  }
  line.is_broken = true;
  agenda_.at(line.cut_until, [this, host, link = line.link] {
    if (lines_[host].link == link) {
      hang_up(host);
      to_pilot_(host, pilot::Disconnected{});
    }
  });
}

std::optional<LinkId> Network::sound_link(HostId host) const {
  const Line& line = lines_[host];
  return line.link && !line.is_broken && host_on(*line.link) ? line.link : std::nullopt;
}

void Network::to_worker(LinkId link, pilot::Event event) {
  const std::optional<HostId> host = host_on(link);
  if (!host || lines_[*host].link != link) {
    return;
  }
  maybe_lose(*host);
  agenda_.at(arrival(lines_[*host].inbound_at), [this, link, to = *host, said = std::move(event)] {
    Line& line = lines_[to];
    if (line.link != link || line.is_broken) {
      return;
    }
    if (std::holds_alternative<pilot::Disconnected>(said)) {
      line.link.reset();
    }
    to_pilot_(to, said);
  });
}

Time Network::arrival(Time& latest) {
  const Duration hold_up = random_.happens(faults_.late_messages)
                               ? random_.between(Duration{}, faults_.longest_delay)
                               : Duration{};
  latest = std::max(latest, agenda_.now() + delays_.message + hold_up);
  return latest;
}

void Network::maybe_lose(HostId host) {
  if (!lines_[host].is_broken && random_.happens(faults_.lost_messages)) {
    cut(host, random_.between(Duration{}, faults_.longest_delay));
  }
}

}  // namespace limber::sim
