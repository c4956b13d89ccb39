#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "model/problem.hpp"
#include "model/site.hpp"
#include "wire/event_loop.hpp"
#include "wire/ticket.hpp"

// Length-prefixed frames over TLS 1.3. Both ends prove that they hold the role's secret, and agree on the
// protocol's version, before any frame is passed on. The rules of event_loop.hpp hold for callbacks here.
namespace limber::wire {

/// Destroying it closes the connection at once. Of what is queued, only as much leaves as the kernel takes
/// then.
class Link {
 public:
  struct Handlers {
    std::function<void(std::string_view frame)> on_frame;
    /// Once, and last. A frame above limits::kMessage closes the link.
    std::function<void(const std::string& why)> on_closed;
    /// Optional: all that was queued has been written.
    std::function<void()> on_sent;
  };

  virtual ~Link() = default;

  virtual void start(Handlers handlers) = 0;
  /// Frames that are queued in one turn of the loop leave in one write. Never calls a handler itself.
  virtual void send(std::string_view frame) = 0;
  /// Queued, and not yet written.
  virtual std::size_t unsent_bytes() const = 0;
};

class Listener {
 public:
  struct Secrets {
    Secret worker;
    Secret control;
  };
  using OnLink = std::function<void(Role role, std::unique_ptr<Link> link)>;

  /// Takes `preferred_port` if that is not 0, is allowed and is free, so that workers find a restarted
  /// coordinator where it was. A caller has `patience` to prove itself.
  static Result<std::unique_ptr<Listener>> open(EventLoop& loop, const Reach& reach,
                                                std::uint16_t preferred_port, const Secrets& secrets,
                                                OnLink on_link, Duration patience = 10s);
  virtual ~Listener() = default;

  virtual std::uint16_t port() const = 0;
};

/// Tries each of the ticket's addresses once; a problem names each with its error. Destroying it gives up.
class Dialler {
 public:
  using OnDone = std::function<void(Result<std::unique_ptr<Link>> link)>;

  /// `on_done` runs once, and never from within this call.
  static std::unique_ptr<Dialler> start(EventLoop& loop, const Ticket& ticket, Role role, OnDone on_done);
  virtual ~Dialler() = default;
};

}  // namespace limber::wire
