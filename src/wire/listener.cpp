#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <list>
#include <system_error>
#include <utility>

#include "wire/connection.hpp"
#include "wire/endpoint.hpp"
#include "wire/link.hpp"

namespace limber::wire {
namespace {

constexpr int kAcceptsInTurn = 16;
constexpr Duration kPause = 10ms;

// How long a caller is safe from being turned out for a newer one. Silent strangers make way at once, so a
// flood of them cannot fill the backlog; a crowd of workers waits there for its turn.
constexpr Duration kStrangerGrace = 20ms;
constexpr Duration kWorkerGrace = 2s;

std::size_t most_callers() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<rlim_t>(descriptors.rlim_cur / 4, 1, 256);
}

class TlsListener final : public Listener {
 public:
  TlsListener(EventLoop& loop, int socket, const Secrets& secrets, OnLink on_link, Duration patience)
      : loop_(loop),
        secrets_(secrets),
        on_link_(std::make_shared<OnLink>(std::move(on_link))),
        patience_(patience),
        watch_(loop, socket, [this] { accept_some(); }),
        pause_over_(loop, [this] { watch_.resume(); }),
        deadline_(loop, [this] { drop_late_callers(); }) {}

  std::uint16_t port() const override {
    // The port is in the same place in both families.
    sockaddr_in6 address{};
    socklen_t size = sizeof address;
    getsockname(watch_.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin6_port);
  }

 private:
  /// A connection that has yet to finish its handshake.
  struct Caller {
    Time since;
    std::unique_ptr<Connection> connection;
  };
  using Callers = std::list<Caller>;

  void accept_some() {
    for (int i = 0; i < kAcceptsInTurn; ++i) {
      const bool full = callers_.size() >= most_callers_;
      const auto idler = oldest_idler();
      if (full && idler == callers_.end()) {
        return pause();
      }
      const int socket = accept4(watch_.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (socket < 0) {
        return on_accept_error(errno, idler);
      }
      if (full) {
        callers_.erase(idler);
      }
      greet(socket);
    }
  }

  void on_accept_error(int error, Callers::iterator idler) {
    if (error == EMFILE && idler != callers_.end()) {
      callers_.erase(idler);
    } else if (error != EAGAIN) {
      pause();
    }
  }

  void pause() {
    watch_.pause();
    pause_over_.fire_by(loop_.now() + kPause);
  }

  Callers::iterator oldest_idler() {
    return std::find_if(callers_.begin(), callers_.end(), [now = loop_.now()](const Caller& caller) {
      return now - caller.since >=
             (caller.connection->tls().peer_showed_secret() ? kWorkerGrace : kStrangerGrace);
    });
  }

  void greet(int socket) {
    const auto caller = callers_.insert(callers_.end(), Caller{.since = loop_.now()});
    caller->connection =
        std::make_unique<Connection>(loop_, socket, Tls::server(secrets_),
                                     [this, caller](const Result<>& opened) { on_open(caller, opened); });
    deadline_.fire_by(caller->since + patience_);
  }

  void on_open(Callers::iterator caller, const Result<>& opened) {
    auto connection = std::move(caller->connection);
    callers_.erase(caller);
    if (opened) {
      const Role role = connection->tls().role();
      const auto on_link = on_link_;
      (*on_link)(role, std::move(connection));
    }
  }

  void drop_late_callers() {
    while (!callers_.empty() && callers_.front().since + patience_ <= loop_.now()) {
      callers_.pop_front();
    }
    if (!callers_.empty()) {
      deadline_.fire_by(callers_.front().since + patience_);
    }
  }

  EventLoop& loop_;
  Secrets secrets_;
  /// Shared with the call in progress, which may destroy the listener.
  std::shared_ptr<OnLink> on_link_;
  Duration patience_;
  std::size_t most_callers_ = most_callers();
  /// Oldest first.
  Callers callers_;
  ReadWatch watch_;
  Timer pause_over_;
  Timer deadline_;
  /// OpenSSL takes some milliseconds to start, which pass while the first worker does the same.
  std::future<void> warm_up_ = std::async([] { Tls::server({}); });
};

/// The socket, or else errno.
tl::expected<int, int> listen_on(const Endpoint& endpoint) {
  const int socket = endpoint.open_socket();
  if (socket < 0) {
    return tl::unexpected(errno);
  }
  const int on = 1;
  const int off = 0;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (endpoint.storage.ss_family == AF_INET6) {
    setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  if (bind(socket, endpoint.address(), endpoint.size) != 0 || listen(socket, SOMAXCONN) != 0) {
    const int error = errno;
    close(socket);
    return tl::unexpected(error);
  }
  return socket;
}

std::vector<std::uint16_t> ports_to_try(const Reach& reach, std::uint16_t preferred) {
  std::vector<std::uint16_t> ports;
  if (preferred != 0 &&
      (reach.last_port == 0 || (reach.first_port <= preferred && preferred <= reach.last_port))) {
    ports.push_back(preferred);
  }
  for (int port = reach.first_port; port <= reach.last_port; ++port) {
    ports.push_back(static_cast<std::uint16_t>(port));
  }
  return ports;
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(EventLoop& loop, const Reach& reach,
                                                 std::uint16_t preferred_port, const Secrets& secrets,
                                                 OnLink on_link, Duration patience) {
  const std::string cannot = "cannot listen on " + printable(reach.listen) + ": ";
  const std::string fix = "set `coordinator: listen` in the site file to an address of this machine";
  for (const std::uint16_t port : ports_to_try(reach, preferred_port)) {
    const auto endpoint = Endpoint::parse(reach.listen, port);
    if (!endpoint) {
      return fail(cannot + "it is not an IP address", fix);
    }
    const auto socket = listen_on(*endpoint);
    if (socket) {
      return std::make_unique<TlsListener>(loop, *socket, secrets, std::move(on_link), patience);
    }
    if (socket.error() != EADDRINUSE && socket.error() != EACCES) {
      return fail(cannot + std::generic_category().message(socket.error()),
                  socket.error() == EADDRNOTAVAIL ? fix : "");
    }
  }
  if (reach.last_port == 0) {
    return fail(cannot + "no port is free");
  }
  return fail(cannot + "no port from " + std::to_string(reach.first_port) + " to " +
                  std::to_string(reach.last_port) + " is free for this user",
              "widen `coordinator: ports` in the site file");
}

}  // namespace limber::wire
