#include <fcntl.h>
#include <malloc.h>

#include <filesystem>
#include <set>

#include "model/limits.hpp"
#include "peer.hpp"
#include "support/scratch.hpp"
#include "wire_fixture.hpp"

namespace limber::wire {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Links : public WireFixture {};

std::string patterned(std::size_t size) {
  std::string text;
  for (int i = 0; text.size() < size; ++i) {
    text += std::to_string(i) + std::string(997, static_cast<char>(i));
  }
  return text.substr(0, size);
}

TEST_F(Links, CarryFramesOfEverySizeInOrderBothWays) {
  connect();
  client.start();
  server.start();
  std::vector<std::string> frames;
  for (const Bytes size : std::vector<Bytes>{0, 1, 16'380, 16'384, 65'536, limits::kMessage, 3, kMiB, 0}) {
    frames.push_back(patterned(size));
    client.link->send(frames.back());
    server.link->send(frames.back());
  }
  run_until(loop, [&] { return client.frames.size() + server.frames.size() == 2 * frames.size(); });
  EXPECT_TRUE(client.frames == frames);
  EXPECT_TRUE(server.frames == frames);
}

TEST_F(Links, SendWhatOneTurnQueuedTogether) {
  connect();
  client.start();
  for (int i = 0; i < 100; ++i) {
    client.link->send("frame");
  }
  EXPECT_EQ(client.link->unsent_bytes(), 900);
  EXPECT_EQ(client.times_sent, 0);
  run_until(loop, [&] { return client.link->unsent_bytes() == 0; });
  EXPECT_EQ(client.times_sent, 1);
}

TEST_F(Links, WaitForASlowReader) {
  connect();
  client.start();
  const std::string frame(limits::kMessage, 'x');
  std::size_t sent = 0;
  for (; client.link->unsent_bytes() == 0; ++sent) {
    client.times_sent = 0;
    client.link->send(frame);
    run_for(loop, 20ms);
  }
  client.link->send("last");
  EXPECT_EQ(client.times_sent, 0);
  server.start();
  run_until(loop, [&] { return server.frames.size() == sent + 1; });
  EXPECT_EQ(server.frames.back(), "last");
  EXPECT_GT(client.times_sent, 0);
}

TEST_F(Links, KeepFramesThatCameWithTheGreetingUntilStarted) {
  beside([&] {
    Peer peer = Peer::calling(ticket.port);
    ASSERT_TRUE(peer.offer_key({.secret = secrets.worker}));
    peer.send(std::string(kGreeting) + "\0\0\0\1a\0\0\0\2bc\0\0\0\3d"s);
    EXPECT_EQ(peer.receive(kGreeting.size()), kGreeting);
  });
  run_until(loop, [&] { return !accepted.empty(); });
  accepted[0].start();
  EXPECT_TRUE(accepted[0].frames.empty());
  run_until(loop, [&] { return accepted[0].closed.has_value(); });
  EXPECT_THAT(accepted[0].frames, ElementsAre("a", "bc"));
}

TEST_F(Links, DeliverLastFramesBeforeTheyCloseEvenIfWritingFails) {
  connect();
  client.link->send("last");
  client.link->send("words");
  client.link.reset();
  for (int i = 0; i < 3; ++i) {
    server.link->send("to nobody");
    run_for(loop, 2ms);
  }
  server.start();
  run_until(loop, [&] { return server.closed.has_value(); });
  EXPECT_THAT(server.frames, ElementsAre("last", "words"));

  server.link->send("after the end");
  run_for(loop, 2ms);
  EXPECT_EQ(server.times_sent, 0);
}

TEST_F(Links, CloseOnALengthAboveTheLimit) {
  auto talk = std::async(std::launch::async, [&] {
    Peer peer = Peer::calling(ticket.port);
    EXPECT_TRUE(peer.offer_key({.secret = secrets.worker}));
    peer.send(std::string(kGreeting) + "\0\0\0\2ok\0\x80\0\1"s);
    return peer.receive();
  });
  run_until(loop, [&] { return !accepted.empty(); });
  accepted[0].start();
  run_until(loop, [&] { return accepted[0].closed.has_value(); });
  EXPECT_THAT(accepted[0].frames, ElementsAre("ok"));
  EXPECT_EQ(accepted[0].closed, "a message of 8388609 bytes is above the limit of 8388608");
  EXPECT_EQ(talk.get(), kGreeting);
}

TEST_F(Links, CloseRatherThanSendAFrameAboveTheLimit) {
  connect();
  client.start();
  server.start();
  client.link->send(std::string(limits::kMessage + 1, 'x'));
  EXPECT_FALSE(client.closed);
  run_until(loop, [&] { return client.closed && server.closed; });
  EXPECT_THAT(*client.closed, HasSubstr("above the limit"));
  EXPECT_TRUE(server.frames.empty());
}

TEST_F(Links, CanBeDestroyedFromEachHandler) {
  for (const std::string fatal : {"frame", "sent", "closed"}) {
    connect();
    std::vector<std::string> calls;
    const auto note = [&, fatal](std::string_view call) {
      if (call == fatal) {
        server.link.reset();
      }
      calls.emplace_back(call);
    };
    server.link->start({.on_frame = note,
                        .on_closed = [note](const std::string&) { note("closed"); },
                        .on_sent = [note] { note("sent"); }});
    server.link->send("frame");
    client.link->send("frame");
    client.link->send("frame");
    client.link.reset();
    run_until(loop, [&] { return !server.link; });
    run_for(loop, 2ms);
    EXPECT_EQ(std::find(calls.begin(), calls.end(), fatal), calls.end() - 1) << fatal;
  }
}

TEST_F(Links, GiveBackBigBuffers) {
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  connect();
  const std::size_t before = allocated();
  connect();
  client.start();
  server.start();
  client.link->send(std::string(limits::kMessage, 'x'));
  run_until(loop, [&] { return !server.frames.empty(); });
  server.frames.clear();
  EXPECT_LT(allocated(), before + 100 * kKiB);
}

TEST(Descriptors, AreAllCloseOnExec) {
  const auto inheritable = [] {
    std::set<int> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      const int descriptor = std::stoi(entry.path().filename());
      if (fcntl(descriptor, F_GETFD) == 0) {
        found.insert(descriptor);
      }
    }
    return found;
  };
  const std::set<int> before = inheritable();
  EventLoop loop;
  const SignalWatch signals(loop, {SIGUSR1}, [](int) {});
  std::vector<std::unique_ptr<Link>> links;
  const auto listener =
      Listener::open(loop, {}, 0, {}, [&](Role, auto link) { links.push_back(std::move(link)); }).value();
  const auto dialler =
      Dialler::start(loop, {.addresses = {"127.0.0.1"}, .port = listener->port()}, Role::kWorker,
                     [&](auto link) { links.push_back(std::move(link.value())); });
  run_until(loop, [&] { return links.size() == 2; });
  EXPECT_EQ(inheritable(), before);
}

TEST_F(Links, AreDialledByNameAndAtEachAddressInTurn) {
  const Reach same_port{.listen = "127.0.0.2", .first_port = ticket.port, .last_port = ticket.port};
  const auto other = Listener::open(loop, same_port, 0, {}, [](Role, auto) { ADD_FAILURE(); }).value();
  ticket.addresses = {"127.0.0.2", "localhost"};
  EXPECT_EQ(dial_problem(), "none");
}

TEST_F(Links, NameEachAddressThatFailed) {
  const Peer refusing = Peer::refusing();
  ticket.port = refusing.port();
  ticket.addresses = {"127.0.0.1", "127.0.0.1"};
  EXPECT_EQ(dial_problem(), "cannot reach the coordinator on login1 at port " + std::to_string(ticket.port) +
                                ": 127.0.0.1 (Connection refused), 127.0.0.1 (Connection refused)");
  ticket.addresses.clear();
  EXPECT_THAT(dial_problem(), HasSubstr("the ticket has no address"));
}

TEST_F(Links, GiveUpOnAnAddressThatStaysSilent) {
  const Peer silent = Peer::listening();
  ticket.port = silent.port();
  EXPECT_THAT(dial_problem(), HasSubstr("127.0.0.1 (no answer in 5s)"));
}

TEST_F(Links, AreNotDialledOnceTheDiallerIsGone) {
  const Peer silent = Peer::listening();
  ticket.port = silent.port();
  ticket.addresses = {"localhost"};
  auto dialler = Dialler::start(loop, ticket, Role::kWorker, [](auto) { ADD_FAILURE(); });
  const Peer call = beside([&] { return silent.accept(); });
  dialler.reset();
  run_until(loop, [&] { return call.was_hung_up_on(); });
}

TEST(Tickets, ReplaceTheFileWithOneThatOnlyTheOwnerReads) {
  const testing::Scratch scratch;
  const auto file = scratch.write("ticket", "old");
  const Ticket ticket{"login1", {"10.0.0.1", "fe80::1", "login1.example.org"}, 9400, random_secret()};
  ASSERT_TRUE(write_ticket(file, ticket));
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);

  const Ticket read = read_ticket(file).value();
  EXPECT_EQ(std::tie(read.coordinator_host, read.addresses, read.port, read.secret),
            std::tie(ticket.coordinator_host, ticket.addresses, ticket.port, ticket.secret));
}

TEST(Tickets, SayWhatIsWrongWithoutShowingTheSecret) {
  const testing::Scratch scratch;
  const std::string secret(64, 'e');
  const std::string start = "limber-ticket 1\nhost h\naddress a\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it does not begin with"},
      {secret + "\n", "it does not begin with"},
      {"limber-ticket 2\nsecret " + secret + "\n", "another version"},
      {"limber-ticket 1\nsecret " + secret + "\n", "names no host"},
      {"limber-ticket 1\nhost h\nport 1\nsecret " + secret + "\n", "has no address"},
      {start + "port 65536\nsecret " + secret + "\n", "its port is"},
      {start + "port " + secret + "\n", "its port is"},
      {start + "port 1\nsecret " + secret.substr(1) + "\n", "its secret is"},
      {start + "port 1\nsecret " + secret.substr(1) + "x\n", "its secret is"},
  };
  for (const auto& [text, cause] : cases) {
    const auto ticket = read_ticket(scratch.write("ticket", text));
    ASSERT_FALSE(ticket) << text;
    EXPECT_THAT(to_text(ticket.error()), AllOf(HasSubstr(cause), Not(HasSubstr(secret.substr(50))))) << text;
  }
  const auto missing = scratch / "no/ticket";
  EXPECT_EQ(read_ticket(missing).error().cause,
            "cannot use the ticket " + missing.string() + ": No such file or directory");
  EXPECT_THAT(write_ticket(missing, {}).error().cause, HasSubstr("No such file or directory"));
  EXPECT_THAT(write_ticket(scratch / "ticket", {.addresses = {"a\nb"}}).error().cause, HasSubstr("line end"));
}

TEST(Tickets, HaveRandomSecretsAndTokens) {
  EXPECT_NE(random_secret(), random_secret());
  EXPECT_NE(random_token(), random_token());
  EXPECT_THAT(random_token(), ::testing::MatchesRegex("[0-9a-f]{32}"));
}

}  // namespace
}  // namespace limber::wire
