#include <unistd.h>

#include <cerrno>
#include <deque>
#include <optional>
#include <system_error>
#include <utility>

#include "wire/connection.hpp"
#include "wire/endpoint.hpp"
#include "wire/link.hpp"

namespace limber::wire {
namespace {

/// To resolve a name, and again to connect to each endpoint and finish the handshake.
constexpr std::chrono::seconds kPatience{5};

class TicketDialler final : public Dialler {
 public:
  TicketDialler(EventLoop& loop, Ticket ticket, Role role, OnDone on_done)
      : loop_(loop), ticket_(std::move(ticket)), role_(role), on_done_(std::move(on_done)) {
    try_next_soon();
  }

 private:
  void try_next_soon() {
    lookup_.reset();
    connection_.reset();
    timer_.emplace(loop_, [this] { try_next(); });
    timer_->fire_by(loop_.now());
  }

  void try_next() {
    timer_.emplace(loop_, [this] {
      give_up_on_this({.cause = "no answer in " + std::to_string(kPatience.count()) + "s"});
    });
    timer_->fire_by(loop_.now() + kPatience);
    if (!endpoints_.empty()) {
      const Endpoint endpoint = endpoints_.front();
      endpoints_.pop_front();
      connect_to(endpoint);
    } else if (addresses_begun_ < ticket_.addresses.size()) {
      begin_address(ticket_.addresses[addresses_begun_++]);
    } else {
      const std::string host = ticket_.coordinator_host.empty() ? "" : " on " + ticket_.coordinator_host;
      finish(fail("cannot reach the coordinator" + host + " at port " + std::to_string(ticket_.port) + ": " +
                      (errors_.empty() ? "the ticket has no address" : errors_),
                  fix_));
    }
  }

  void begin_address(const std::string& address) {
    if (const auto endpoint = Endpoint::parse(address, ticket_.port)) {
      connect_to(*endpoint);
    } else if (auto lookup = look_up(loop_, address, ticket_.port,
                                     [this](const Endpoints& found) { on_resolved(found); })) {
      lookup_ = std::move(*lookup);
    } else {
      give_up_on_this(lookup.error());
    }
  }

  void on_resolved(const Endpoints& found) {
    if (found) {
      endpoints_.assign(found->begin(), found->end());
      try_next_soon();
    } else {
      give_up_on_this(found.error());
    }
  }

  void connect_to(const Endpoint& endpoint) {
    // First, so that the listener does not wait for OpenSSL to start.
    auto tls = Tls::client(role_, ticket_.secret);
    const int socket = endpoint.open_socket();
    if (socket < 0 || (connect(socket, endpoint.address(), endpoint.size) != 0 && errno != EINPROGRESS)) {
      give_up_on_this({.cause = std::generic_category().message(errno)});
      close(socket);
      return;
    }
    connection_ = std::make_unique<Connection>(loop_, socket, std::move(tls), [this](const Result<>& opened) {
      if (opened) {
        finish(std::move(connection_));
      } else {
        give_up_on_this(opened.error());
      }
    });
  }

  void give_up_on_this(const Problem& problem) {
    errors_ += errors_.empty() ? "" : ", ";
    errors_ += printable(ticket_.addresses[addresses_begun_ - 1], 255) + " (" + problem.cause + ")";
    if (!problem.fix.empty()) {
      fix_ = problem.fix;
    }
    try_next_soon();
  }

  void finish(Result<std::unique_ptr<Link>> link) {
    timer_.reset();
    std::exchange(on_done_, nullptr)(std::move(link));
  }

  EventLoop& loop_;
  Ticket ticket_;
  Role role_;
  OnDone on_done_;

  std::size_t addresses_begun_ = 0;
  /// Those of the latest name that are still to try.
  std::deque<Endpoint> endpoints_;
  std::string errors_;
  std::string fix_;

  std::optional<Timer> timer_;
  std::unique_ptr<ReadWatch> lookup_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace

std::unique_ptr<Dialler> Dialler::start(EventLoop& loop, const Ticket& ticket, Role role, OnDone on_done) {
  return std::make_unique<TicketDialler>(loop, ticket, role, std::move(on_done));
}

}  // namespace limber::wire
