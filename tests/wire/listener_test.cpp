#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "peer.hpp"
#include "wire_fixture.hpp"

namespace limber::wire {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

class Listening : public WireFixture {
 protected:
  Listening() { getrlimit(RLIMIT_NOFILE, &limit_); }
  ~Listening() override { setrlimit(RLIMIT_NOFILE, &limit_); }

  bool limit_descriptors(rlim_t most) {
    const rlimit lowered{most, limit_.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &lowered) == 0;
  }

  Result<std::unique_ptr<Listener>> open(const Reach& reach, std::uint16_t preferred) {
    return Listener::open(loop, reach, preferred, secrets, [](Role, auto) {});
  }

 private:
  rlimit limit_{};
};

TEST_F(Listening, TellsTheRolesApart) {
  connect(Role::kWorker);
  EXPECT_EQ(server.role, Role::kWorker);
  ticket.secret = secrets.control;
  connect(Role::kControl);
  EXPECT_EQ(server.role, Role::kControl);
}

TEST_F(Listening, RefusesAWrongSecretAndThatOfTheOtherRole) {
  for (const auto& [role, secret] : {std::pair{Role::kWorker, random_secret()},
                                     {Role::kControl, secrets.worker},
                                     {Role::kWorker, secrets.control}}) {
    ticket.secret = secret;
    EXPECT_THAT(dial_problem(role), HasSubstr("the other end does not hold this ticket's secret"));
  }
  EXPECT_TRUE(accepted.empty());
}

TEST_F(Listening, RefusesOtherKindsOfTls) {
  for (const Peer::Offer& offer : {Peer::Offer{.identity = ""},
                                   {.identity = "admin", .secret = secrets.worker},
                                   {.secret = secrets.worker, .only_tls_1_2 = true}}) {
    EXPECT_FALSE(beside([&] { return Peer::calling(ticket.port).offer_key(offer); })) << offer.identity;
  }
  EXPECT_TRUE(accepted.empty());
}

TEST_F(Listening, KeepsForwardSecrecyAndTurnsAwayOtherVersions) {
  beside([&] {
    Peer peer = Peer::calling(ticket.port);
    ASSERT_TRUE(peer.offer_key({.secret = secrets.worker}));
    EXPECT_EQ(peer.key_exchange(), "X25519");
    peer.send("limber\0\2"s);
    EXPECT_EQ(peer.receive(), kGreeting);
  });
  EXPECT_TRUE(accepted.empty());
}

TEST_F(Listening, IsNotMistakenForAnotherServer) {
  using Act = std::function<bool(Peer&)>;
  const std::vector<std::tuple<Act, bool, std::string>> cases{
      {[](Peer& peer) { return peer.present_certificate(); }, false, "does not hold this ticket's secret"},
      {[](Peer& peer) { return peer.accept_key(random_secret()); }, false, "does not hold"},
      {[&](Peer& peer) { return peer.accept_key(secrets.worker); }, true,
       "speaks protocol version 2, and this program version 1); use the same release"},
  };
  const Peer other = Peer::listening();
  ticket.port = other.port();
  for (const auto& [act, shakes_hands, problem] : cases) {
    auto served = std::async(std::launch::async, [&other, handshake = act] {
      Peer peer = other.accept();
      const bool shook_hands = handshake(peer);
      peer.send("limber\0\2"s);
      peer.receive();
      return shook_hands;
    });
    EXPECT_THAT(dial_problem(), HasSubstr(problem));
    EXPECT_EQ(served.get(), shakes_hands);
  }
}

TEST_F(Listening, GivesStrangersNothing) {
  std::string noise(100'000, '\0');
  std::generate(noise.begin(), noise.end(), [random = std::mt19937(1)]() mutable { return random(); });
  connect();
  server.start();
  for (const std::string& bytes :
       {"GET / HTTP/1.1\r\n\r\n"s, std::string(kGreeting), noise, "\x16\3\1\0\x10\1\xff\xff\xff"s + noise}) {
    const std::string answer = beside([&] {
      const Peer stranger = Peer::calling(ticket.port);
      stranger.send(bytes);
      return stranger.receive();
    });
    const bool is_tls_alert = answer.size() == 7 && answer[0] == '\x15';
    EXPECT_TRUE(answer.empty() || is_tls_alert) << printable(answer);
  }
  EXPECT_TRUE(accepted.empty());
  client.link->send("still here");
  run_until(loop, [&] { return !server.frames.empty(); });
  EXPECT_EQ(dial_problem(), "none");
}

TEST_F(Listening, HangsUpOnThoseWhoStaySilent) {
  listen({}, 10ms);
  const Peer silent = Peer::calling(ticket.port);
  run_for(loop, 5ms);
  const Peer stalled = Peer::calling(ticket.port);
  stalled.send("\x16\3");
  run_until(loop, [&] { return silent.was_hung_up_on() && stalled.was_hung_up_on(); });
  EXPECT_EQ(silent.receive() + stalled.receive(), "");
}

TEST_F(Listening, LetsAWorkerInThroughAFlood) {
  ASSERT_TRUE(limit_descriptors(200));
  listen({});
  std::vector<Peer> strangers;
  while (strangers.size() < 120) {
    strangers.push_back(Peer::calling(ticket.port));
  }
  connect();
  run_until(loop, [&] { return strangers[120 - 200 / 4].was_hung_up_on(); });
  EXPECT_TRUE(strangers.front().was_hung_up_on());
  EXPECT_FALSE(strangers.back().was_hung_up_on());
}

TEST_F(Listening, LetsInAThousandWorkersThatDialAtOnce) {
  constexpr std::size_t kWorkers = 1000;
  if (!limit_descriptors(3 * kWorkers)) {
    GTEST_SKIP() << "too few descriptors are allowed";
  }
  listen({});
  std::vector<std::unique_ptr<Dialler>> diallers;
  std::vector<std::unique_ptr<Link>> links;
  const Dialler::OnDone keep_or_retry = [&](auto link) {
    if (link) {
      links.push_back(std::move(*link));
    } else {
      diallers.push_back(Dialler::start(loop, ticket, Role::kWorker, keep_or_retry));
    }
  };
  while (diallers.size() < kWorkers) {
    diallers.push_back(Dialler::start(loop, ticket, Role::kWorker, keep_or_retry));
  }
  run_until(loop, [&] { return links.size() == kWorkers && accepted.size() >= kWorkers; });
}

TEST_F(Listening, GoesOnAfterRunningOutOfDescriptors) {
  Peer early = Peer::calling(ticket.port);
  ASSERT_TRUE(limit_descriptors(0));
  run_for(loop, 30ms);
  ASSERT_TRUE(limit_descriptors(200));
  EXPECT_TRUE(beside([&] { return early.offer_key({.secret = secrets.worker}); }));
}

TEST_F(Listening, CanBeDestroyedFromItsCallback) {
  listener = Listener::open(loop, {}, 0, secrets, [this](Role, std::unique_ptr<Link> link) {
               listener.reset();
               server.link = std::move(link);
             }).value();
  ticket.port = listener->port();
  client.link = dial().value();
  client.link->send("hello");
  run_until(loop, [&] { return !listener; });
  server.start();
  run_until(loop, [&] { return !server.frames.empty(); });
}

TEST_F(Listening, TakesThePreferredPortAgainAfterARestart) {
  connect();
  listener.reset();
  server.link.reset();
  EXPECT_EQ(open({}, ticket.port).value()->port(), ticket.port);
}

TEST_F(Listening, TakesAnotherPortIfThePreferredOneIsInUseOrNotAllowed) {
  const std::uint16_t used = ticket.port;
  EXPECT_NE(open({}, used).value()->port(), used);

  const Reach from_used{.first_port = used, .last_port = 65'535};
  EXPECT_GT(open(from_used, used).value()->port(), used);
  EXPECT_GT(open(from_used, static_cast<std::uint16_t>(used - 1)).value()->port(), used);
}

TEST_F(Listening, SaysWhyItCannot) {
  const std::string port = std::to_string(ticket.port);
  EXPECT_EQ(to_text(open({.first_port = ticket.port, .last_port = ticket.port}, 0).error()),
            "cannot listen on 127.0.0.1: no port from " + port + " to " + port +
                " is free for this user; widen `coordinator: ports` in the site file");
  EXPECT_EQ(open({.listen = "login1"}, 0).error().cause, "cannot listen on login1: it is not an IP address");
}

TEST_F(Listening, WorksOverIpv6) {
  if (const auto probe = open({.listen = "::1"}, 0); !probe) {
    EXPECT_THAT(probe.error().cause, Not(HasSubstr("not an IP address")));
    GTEST_SKIP() << probe.error().cause;
  }
  listen({.listen = "::1"});
  EXPECT_EQ(dial_problem(), "none");
}

}  // namespace
}  // namespace limber::wire
