#include "pilot/pilot.hpp"

#include <gmock/gmock.h>

#include <array>

#include "model/overloaded.hpp"
#include "model/quantities.hpp"

namespace limber::pilot {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string id_text(AttemptId id) {
  return " " + std::to_string(number(id));
}

std::string describe(const Report& report) {
  const auto hello = [](const report::Hello& said) {
    std::string text = "hello";
    for (const Attempt& attempt : said.held) {
      text += id_text(attempt.id);
    }
    return text + (said.life_left ? " for " + duration_text(*said.life_left) : "");
  };
  const auto finished = [](const report::Finished& said) {
    return "finished" + id_text(said.attempt.id) +
           (said.outcome.ok() ? "" : " as " + std::to_string(number(said.outcome.ending)));
  };
  const auto gave_back = [](const report::GaveBack& said) {
    std::string text = "gave back";
    for (const AttemptId attempt : said.attempts) {
      text += id_text(attempt);
    }
    return text;
  };
  return std::visit(
      Overloaded{hello, finished, gave_back, [](const report::Drained&) { return std::string("drained"); },
                 [](const report::Leaving&) { return std::string("leaving"); },
                 [](const report::Expiring& said) { return "expiring in " + duration_text(said.life_left); },
                 [](const report::Heartbeat&) { return std::string("heartbeat"); }},
      report);
}

std::string describe(const Effect& effect) {
  return std::visit(
      Overloaded{[](const Report& report) { return describe(report); },
                 [](const Dial&) { return std::string("dial"); },
                 [](const HangUp&) { return std::string("hang up"); },
                 [](const Spawn& spawn) { return "spawn" + id_text(spawn.task.attempt.id); },
                 [](const Signal& signal) {
                   return (signal.kind == Signal::Kind::kKill ? "kill" : "terminate") +
                          id_text(signal.attempt);
                 },
                 [](const Forget& forget) { return "forget" + id_text(forget.attempt); },
                 [](const Exit& exit) { return (exit.orderly ? "exit: " : "give up: ") + exit.why; }},
      effect);
}

/// A pilot that has joined, and knows one step with a timeout of 4 s.
class Joined : public ::testing::Test {
 protected:
  explicit Joined(Settings settings = {.identity = {.size = {2, kGiB}}}, Duration lease = 1min)
      : pilot_(std::move(settings), now_) {
    give(Tick{});
    give(Connected{});
    give(order::Welcome{WorkerId{1}, lease});
    give(order::Define{std::make_shared<const StepDefinition>(StepDefinition{.recipe = {.timeout = 4s}})});
  }

  std::vector<std::string> give(const Event& event) {
    const Effects effects = pilot_.handle(now_, event);
    wake_at_ = effects.wake_at;
    std::vector<std::string> said;
    said.reserve(effects.actions.size());
    for (const Effect& effect : effects.actions) {
      said.push_back(describe(effect));
    }
    return said;
  }

  std::vector<std::string> assign(std::uint64_t id, std::uint64_t lane, Bytes memory = 0) {
    return give(
        order::Assign{.attempt = {.id = AttemptId{id}, .lane = AttemptId{lane}, .reserved = {1, memory}}});
  }

  std::vector<std::string> end(std::uint64_t id) { return give(ProcessEnded{.attempt = AttemptId{id}}); }

  /// Ticks only when the pilot has asked for it.
  std::vector<std::string> wait(Duration duration) {
    std::vector<std::string> said;
    const Time until = now_ + duration;
    while (wake_at_ <= until) {
      now_ = wake_at_;
      std::ranges::copy(give(Tick{}), std::back_inserter(said));
    }
    now_ = until;
    return said;
  }

 private:
  Time now_;
  Time wake_at_;
  Pilot pilot_;
};

TEST_F(Joined, RunsALaneInOrderAndLanesSideBySide) {
  EXPECT_THAT(assign(1, 1), ElementsAre("spawn 1"));
  EXPECT_THAT(assign(2, 1), IsEmpty());
  EXPECT_THAT(assign(3, 3), ElementsAre("spawn 3"));
  EXPECT_THAT(end(1), ElementsAre("finished 1", "spawn 2"));
}

TEST_F(Joined, GathersResultsOnlyWhileALaneHasPlentyQueued) {
  for (std::uint64_t id = 1; id <= 9; ++id) {
    assign(id, 1);
  }
  EXPECT_THAT(end(1), ElementsAre("spawn 2"));
  EXPECT_THAT(end(2), ElementsAre("spawn 3"));
  EXPECT_THAT(wait(10ms), ElementsAre("finished 1", "finished 2"));
  EXPECT_THAT(end(3), ElementsAre("spawn 4"));
  EXPECT_THAT(end(4), ElementsAre("finished 3", "finished 4", "spawn 5"));
}

TEST_F(Joined, GivesBackWhatIsRecalledOrWaitsTooLong) {
  assign(1, 1);
  assign(2, 1);
  EXPECT_THAT(give(order::Recall{}), ElementsAre("gave back 2"));
  assign(3, 1);
  assign(4, 1);
  EXPECT_THAT(wait(1s), ElementsAre("gave back 3 4"));
}

TEST_F(Joined, KeepsAResultUntilItIsAcknowledged) {
  assign(1, 1);
  assign(2, 2);
  assign(3, 2);
  end(1);
  EXPECT_THAT(give(Disconnected{}), ElementsAre("dial"));
  EXPECT_THAT(end(2), IsEmpty()) << "what was prefetched may be running elsewhere by now";
  EXPECT_THAT(give(Connected{}), ElementsAre("hello 1 2"));
  EXPECT_THAT(give(order::Welcome{WorkerId{1}, 1min}), ElementsAre("finished 1", "finished 2"));
  EXPECT_THAT(give(order::Acknowledge{{AttemptId{2}}}), ElementsAre("forget 2"));
  give(Disconnected{});
  EXPECT_THAT(give(Connected{}), ElementsAre("hello 1"));
}

TEST_F(Joined, KillsATaskThatOutlastsItsTimeoutAndItsGrace) {
  assign(1, 1);
  EXPECT_THAT(wait(4s), ElementsAre("terminate 1"));
  EXPECT_THAT(wait(2s), ElementsAre("heartbeat", "kill 1"));
  EXPECT_THAT(end(1), ElementsAre("finished 1 as 2"));
}

TEST_F(Joined, LetsATaskExceedItsMemoryUntilTheWorkerRunsShort) {
  assign(1, 1, 600 * kMiB);
  assign(2, 2, 100 * kMiB);
  const auto sample = [&](Bytes first) {
    return give(MemorySampled{{{AttemptId{1}, first}, {AttemptId{2}, 400 * kMiB}}});
  };
  EXPECT_THAT(sample(600 * kMiB), IsEmpty());
  EXPECT_THAT(sample(700 * kMiB), ElementsAre("kill 2"));
  EXPECT_THAT(sample(700 * kMiB), IsEmpty());
  EXPECT_THAT(end(2), ElementsAre("finished 2 as 3"));
}

TEST_F(Joined, AnswersADrainOnlyWhenNothingRuns) {
  assign(1, 1);
  EXPECT_THAT(give(order::Drain{}), IsEmpty());
  EXPECT_THAT(end(1), ElementsAre("finished 1", "drained"));
  EXPECT_THAT(give(order::Dismiss{"no task is left"}), ElementsAre("exit: no task is left"));
}

TEST_F(Joined, HandsItsTasksBackWhenToldToEnd) {
  assign(1, 1);
  assign(2, 1);
  EXPECT_THAT(give(ToldToEnd{}), ElementsAre("leaving", "gave back 2", "terminate 1"));
  EXPECT_THAT(assign(3, 3), ElementsAre("gave back 3"));
  EXPECT_THAT(end(1), ElementsAre("finished 1 as 4", "drained"));
  EXPECT_THAT(wait(1min), ElementsAre("exit: it was told to end"));
}

TEST_F(Joined, RedialsASilentCoordinatorAndEndsWithItsLease) {
  EXPECT_THAT(wait(15s), ElementsAre("heartbeat", "heartbeat", "hang up", "dial"));
  give(Disconnected{"connection refused"});
  EXPECT_THAT(wait(44s), ElementsAre("dial"));
  EXPECT_THAT(wait(1s), ElementsAre("give up: no word from the coordinator for 1m: connection refused"));
}

/// One with a walltime of ten minutes, whose heartbeats and timeouts are out of the way.
class Mortal : public Joined {
 protected:
  Mortal()
      : Joined({.identity = {.size = {2, kGiB}}, .walltime = 10min, .longest_heartbeat_interval = 1h}, 24h) {
    give(order::Define{std::make_shared<const StepDefinition>()});
  }
};

TEST_F(Mortal, SaysOnEachConnectionHowLongItCanRunTasks) {
  wait(1min);
  give(Disconnected{});
  EXPECT_THAT(give(Connected{}), ElementsAre("hello for 8m30s"));
}

TEST_F(Mortal, SignalsItsTasksAheadOfItsWalltimeAndLeavesInOrder) {
  assign(1, 1);
  assign(2, 2);
  EXPECT_THAT(wait(9min + 29s), IsEmpty());
  EXPECT_THAT(wait(1s), ElementsAre("leaving", "terminate 1", "terminate 2"));
  EXPECT_THAT(assign(3, 3), ElementsAre("gave back 3"));
  EXPECT_THAT(wait(19s), IsEmpty());
  EXPECT_THAT(end(1), ElementsAre("finished 1 as 4"));
  EXPECT_THAT(wait(1s), ElementsAre("kill 2"));
  EXPECT_THAT(end(2), ElementsAre("finished 2 as 4", "drained"));
  EXPECT_THAT(wait(10s), ElementsAre("exit: its walltime ended"));
}

TEST_F(Mortal, PassesOnANoticeAndUsesTheTimeThatItGives) {
  assign(1, 1);
  EXPECT_THAT(give(Reclaimed{2min}), ElementsAre("expiring in 1m48s"));
  EXPECT_THAT(assign(2, 2), ElementsAre("spawn 2"));
  EXPECT_THAT(end(2), ElementsAre("finished 2"));
  EXPECT_THAT(wait(108s), ElementsAre("leaving", "terminate 1"));
  EXPECT_THAT(end(1), ElementsAre("finished 1 as 4", "drained"));
  EXPECT_THAT(give(order::Dismiss{}), ElementsAre("exit: its machine was taken back"));
}

TEST_F(Mortal, IgnoresANoticeForAfterItsWalltime) {
  EXPECT_THAT(give(Reclaimed{1h}), IsEmpty());
  EXPECT_THAT(wait(10min), ElementsAre("leaving", "drained", "exit: its walltime ended"));
}

TEST_F(Mortal, KeepsANoticeUntilItHasAConnection) {
  give(Disconnected{});
  give(Connected{});
  EXPECT_THAT(give(Reclaimed{100s}), IsEmpty());
  EXPECT_THAT(give(order::Welcome{WorkerId{1}, 24h}), ElementsAre("expiring in 1m30s"));
}

}  // namespace
}  // namespace limber::pilot
