// What `limber why` says of one task.

#include "engine/waiting.hpp"

#include <gmock/gmock.h>

#include "board.hpp"
#include "world.hpp"

namespace limber::testing {
namespace {

class AskedBoard : public Board {
 public:
  using Board::Board;

  std::string why(StepIndex step, Position position) const {
    const auto answer = engine::why_waiting(site, scheduler, fleet, {kBoardJob, step, position}, now);
    return answer ? *answer : "problem: " + to_text(answer.error());
  }

  fleet::Fleet fleet{site, {}, now, effects};
};

TEST(WhyWaiting, FollowsATaskOfAGraphToItsEnd) {
  AskedBoard board(graph_job({4}, {{0, 2}, {1, 2}}, {0s, 0s, 0s, 1h}));
  board.add_worker(2);
  board.place();
  board.now += 1min;
  EXPECT_EQ(board.why(0, 0), "it has been running on w1 for 1m");
  EXPECT_EQ(board.why(0, 2), "it waits for t0, which is running, and for 1 other task");
  EXPECT_EQ(board.why(0, 3), "it arrives in 59m");
  board.end("t0");
  board.end("t1", {.code = 1});
  EXPECT_EQ(board.why(0, 0), "it is done");
  EXPECT_EQ(board.why(0, 1), "it failed");
  EXPECT_EQ(board.why(0, 2), "it was skipped, since it comes after t1, which failed");
  EXPECT_EQ(board.why(0, 4), R"(problem: step "step" has only 4 tasks)");
  EXPECT_EQ(board.why(1, 0), "problem: job 1 has no such task");
}

TEST(WhyWaiting, NamesTheStepOrTheItemBeforeIt) {
  Job job{.steps = {step_of("a", 1), step_of("each", 0), step_of("all", 1)}};
  job.steps[1].each = SameItemsAs{0};
  job.steps[2].after = {0};
  AskedBoard board(job);
  EXPECT_EQ(board.why(1, 0), "it waits for a[1], which has not started");
  EXPECT_EQ(board.why(2, 0), R"(it waits for step "a", which has 1 task left)");
  board.add_worker(1);
  board.place();
  board.end("a[1]", {.code = 1});
  EXPECT_EQ(board.why(2, 0), R"(it was skipped, since it comes after step "a", which failed)");
}

TEST(WhyWaiting, NamesTheLimitOfTheJob) {
  Job job{.steps = {step_of("a", 9), step_of("b", 9)}, .max_parallel = 3, .halt_after = 1};
  job.steps[0].max_parallel = 2;
  AskedBoard board(job);
  board.add_worker(2);
  board.place();
  EXPECT_EQ(board.why(0, 5), R"(it waits its turn: `max_parallel` lets 2 tasks of step "a" run at once)");
  board.add_worker(2);
  board.place();
  EXPECT_EQ(board.why(1, 5), "it waits its turn: -j lets 3 tasks run at once");
  board.end("a[1]", {.code = 1});
  board.scheduler.workflow(kBoardJob).close();
  EXPECT_EQ(board.why(1, 5), "it will not start: 1 task failed, and --halt is 1");
}

TEST(WhyWaiting, SaysWhatThePoolIsDoing) {
  const auto why = [](const World& world) {
    return world.engine().why_waiting({JobId{1}, 0, 0}, world.now()).value();
  };
  World booting;
  booting.pool({.boot = 1min, .max = 2}).policy("queue").tasks(5, 1h).run_for(20s);
  EXPECT_EQ(why(booting),
            R"(no worker is ready for it; pool "pool" has 2 workers booting, the first expected in 40s; )"
            R"(pool "pool" is at its `max` of 2)");
  World refused;
  refused.refuse_launches({"no such queue"});
  refused.pool({}).policy("queue").tasks(1, 1h).run_for(1min);
  EXPECT_THAT(why(refused), ::testing::ContainsRegex("gives no more workers: .*no such queue"));
}

TEST(WhyWaiting, SaysWhatIsWrongWithTheWorkersThatThereAre) {
  using ::testing::StartsWith;
  AskedBoard board({.steps = {step_of("a", 9, 4, 10min)}}, Board::one_pool(1h));
  board.add_worker(2);
  EXPECT_THAT(board.why(0, 0), StartsWith("no worker is big enough: it needs 4 cpus;"));
  board.add_worker(4);
  board.add_worker(4, 1h);
  board.place();
  EXPECT_THAT(board.why(0, 8),
              StartsWith("all 2 workers that could run it are busy; 6 tasks are ahead of it;"));
  board.now += 10min;
  board.end("a[1]");
  board.now += 45min;
  EXPECT_THAT(board.why(0, 2),
              ::testing::MatchesRegex(
                  "it should take about .*, and no worker with room has enough walltime left;.*"));
  board.scheduler.set_resting({WorkerId{3}});
  EXPECT_THAT(board.why(0, 2), StartsWith("the workers with room for it are being left to empty"));
}

}  // namespace
}  // namespace limber::testing
