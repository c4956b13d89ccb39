#pragma once

#include <gmock/gmock.h>

#include <future>
#include <optional>
#include <string>
#include <vector>

#include "run_until.hpp"
#include "wire/link.hpp"

namespace limber::wire {

inline constexpr std::string_view kGreeting{"limber\0\1", 8};

/// A link, and all that it has passed on.
struct End {
  std::unique_ptr<Link> link;
  Role role = Role::kWorker;
  std::vector<std::string> frames;
  std::optional<std::string> closed;
  int times_sent = 0;

  void start() {
    link->start({.on_frame =
                     [this](std::string_view frame) {
                       EXPECT_FALSE(closed);
                       frames.emplace_back(frame);
                     },
                 .on_closed =
                     [this](const std::string& why) {
                       EXPECT_FALSE(closed);
                       closed = why;
                     },
                 .on_sent = [this] { ++times_sent; }});
  }
};

/// A listener on loopback, and a ticket for it.
class WireFixture : public ::testing::Test {
 protected:
  WireFixture() { listen({}); }

  void listen(const Reach& reach, Duration patience = 1h) {
    listener = Listener::open(
                   loop, reach, 0, secrets,
                   [this](Role role, std::unique_ptr<Link> link) {
                     accepted.push_back({.link = std::move(link), .role = role});
                   },
                   patience)
                   .value();
    ticket = {.coordinator_host = "login1",
              .addresses = {reach.listen},
              .port = listener->port(),
              .secret = secrets.worker};
  }

  Result<std::unique_ptr<Link>> dial(Role role = Role::kWorker) {
    std::optional<Result<std::unique_ptr<Link>>> result;
    std::unique_ptr<Dialler> dialler = Dialler::start(loop, ticket, role, [&](auto link) {
      dialler.reset();
      result = std::move(link);
    });
    EXPECT_FALSE(result);
    run_until(loop, [&] { return result.has_value(); });
    return std::move(*result);
  }

  std::string dial_problem(Role role = Role::kWorker) {
    const auto link = dial(role);
    return link ? "none" : to_text(link.error());
  }

  /// Fills `client` and `server`, and starts neither.
  void connect(Role role = Role::kWorker) {
    client = {.link = dial(role).value()};
    run_until(loop, [this] { return !accepted.empty(); });
    server = std::move(accepted.back());
    accepted.pop_back();
  }

  /// Runs the loop while `work` blocks on another thread.
  template <typename Work>
  auto beside(Work work) {
    auto result = std::async(std::launch::async, work);
    run_until(loop, [&] { return result.wait_for(0s) == std::future_status::ready; });
    return result.get();
  }

  EventLoop loop;
  Listener::Secrets secrets{.worker = random_secret(), .control = random_secret()};
  std::unique_ptr<Listener> listener;
  Ticket ticket;
  std::vector<End> accepted;
  End client;
  End server;
};

}  // namespace limber::wire
