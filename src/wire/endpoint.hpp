#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/problem.hpp"
#include "wire/event_loop.hpp"

namespace limber::wire {

/// An IPv4 or IPv6 address and a port.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = 0;

  /// None if `address` is not numeric. Asks no resolver.
  static std::optional<Endpoint> parse(const std::string& address, std::uint16_t port);

  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&storage); }
  /// Non-blocking and close-on-exec; -1, with errno, if it fails.
  int open_socket() const;
};

using Endpoints = Result<std::vector<Endpoint>>;

/// Resolves a name on a thread of its own, which nothing waits for: a name server that hangs holds up neither
/// the next name nor the program's exit. Destroy the watch in `on_done`, or earlier to give up.
Result<std::unique_ptr<ReadWatch>> look_up(EventLoop& loop, const std::string& name, std::uint16_t port,
                                           std::function<void(Endpoints)> on_done);

}  // namespace limber::wire
