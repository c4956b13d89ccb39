// Workers that end by their walltime, and machines that are taken back.

#include <gmock/gmock.h>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class ShortLived : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Policies, ShortLived, ::testing::Values("auto", "queue", "fixed:3"));

TEST_P(ShortLived, Scenario21TasksOfWorkersThatDieAtTheirWalltimeRerunAndNoneFails) {
  World world;
  world.pool({.cpus = 2, .boot = 1min, .max = 3, .walltime = 20min, .behaviour = {.boot_spread = 50s}});
  world.policy(GetParam());
  world.job(
      "first: {run: sleep 15m}, a: {after: first, each: [14m, 1m, 15m, 2m, 16m, 1s, 17m], run: 'sleep {}', "
      "retries: 0}");
  world.finish();
  EXPECT_GT(world.kills(), 0);
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 8}));
}

TEST_P(ShortLived, ATaskThatOutlastsAFreePoolsWalltimeMovesToAPaidPoolWithout) {
  World world;
  world.pool({.name = "lab", .boot = 30s, .max = 4, .walltime = 1h});
  world.pool({.name = "cloud", .price = 1, .boot = 1min}).policy(GetParam());
  world.job("a: {each: [1m, 2h, 1m, 3h], run: 'sleep {}'}").finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 4}));
  EXPECT_EQ(world.kills(), 2);
}

TEST(Walltime, NoWorkerMakesWayForASuccessorThatCouldNotRunTheTaskEither) {
  World world;
  world.pool({.name = "short", .min = 1, .max = 1, .walltime = 1h})
      .pool({.name = "long", .min = 1, .max = 1});
  world.policy("fixed:2").job("a: {each: {range: 1-3}, run: sleep 2h, estimate: 2h}").finish();
  EXPECT_EQ(world.kills(), 0);
  EXPECT_LE(world.launches(), 1 + 7) << "one of `long`, and one of `short` for each hour begun";
}

TEST(Walltime, ManyTasksThatWaitForALongerLivedWorkerDoNotHoldUpThoseBehindThem) {
  std::vector<TaskSketch> tasks;
  for (int index = 0; index < 45; ++index) {
    const bool is_long = index <= 40;
    tasks.push_back({.name = std::to_string(index),
                     .length = is_long ? 180min : 1min,
                     .arrival = is_long ? 0min : 65min});
  }
  World world;
  world.pool({.name = "short", .cpus = 40, .min = 1, .max = 1, .walltime = 1h});
  world.pool({.name = "long", .min = 1, .max = 1}).policy("fixed:2").graph(tasks).run_for(70min);
  ASSERT_EQ(world.kills(), 40);
  EXPECT_EQ(world.status().tasks().done, 4);
}

TEST(Walltime, AFixedPoolHasItsSuccessorsReadyWhenItsWorkersEnd) {
  World world;
  world.pool({.boot = 10min, .walltime = 1h}).policy("fixed:4").tasks(1000, 1min).run_for(11min);
  for (int minute = 0; minute < 200; ++minute) {
    world.run_for(1min);
    const PoolStatus pool = world.status().pools.at(0);
    ASSERT_GE(pool.ready, 4) << minute;
    ASSERT_LE(pool.ready + pool.booting, 8) << minute;
  }
  EXPECT_EQ(world.launches(), 4 * 4);
}

TEST_P(ShortLived, Scenario23TwentyInARowLeaveThePoolHealthy) {
  World world;
  world.pool({.boot = 30s, .max = 1, .walltime = 5min}).policy(GetParam()).tasks(600, 10s).finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  ASSERT_GT(world.launches(), 20);
  EXPECT_THAT(world.warnings(), IsEmpty());
  for (std::size_t next = 1; next < world.lives().size(); ++next) {
    EXPECT_LT(world.lives()[next].requested - world.lives()[next - 1].ended.value(), 1s);
  }
}

TEST(Walltime, Scenario22ALongTaskGoesElsewhereAndShortOnesStillGoThere) {
  World world;
  world.pool({.name = "ending", .max = 1, .walltime = 20min}).pool({.name = "slow", .boot = 17min, .max = 1});
  world.policy("fixed:2");
  world.job(
      "first: {run: sleep 15m}, long: {after: first, run: sleep 10m, estimate: 10m}, "
      "short: {after: first, each: {range: 1-3}, run: sleep 1m, estimate: 1m}");
  world.finish();
  ASSERT_EQ(world.runs_of("long[1]").size(), 1);
  EXPECT_NE(world.runs_of("long[1]")[0].worker, WorkerId{1});
  EXPECT_EQ(world.runs_of("short[3]").at(0).worker, WorkerId{1});
  EXPECT_EQ(world.kills(), 0);
}

TEST_P(ShortLived, Scenario22RunningTasksAreSignalledBeforeTheEnd) {
  World world;
  world.pool({.max = 1, .walltime = 20min}).policy(GetParam());
  world.job("first: {run: sleep 15m}, second: {after: first, run: sleep 10m}").finish();
  const World::Run cut_off = world.runs_of("second[1]").at(0);
  EXPECT_LT(cut_off.signalled.value(), Time{20min - 29s});
  EXPECT_GT(cut_off.signalled.value(), Time{20min - 31s});
  EXPECT_THAT(world.decisions(), Contains(Field(&DecisionRecord::why, "w1 left: its walltime ended")));
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST_P(ShortLived, Scenario22AWorkerTooNearItsEndMakesWayForItsSuccessor) {
  World world;
  world.pool({.boot = 1min, .min = 1, .max = 1, .walltime = 30min}).policy(GetParam());
  world.job("a: {each: {range: 1-2}, run: sleep 20m, estimate: 20m}").finish();
  EXPECT_LT(world.runs().at(1).started, Time{22min + 5s});
  EXPECT_EQ(world.launches(), 2);
}

TEST(Walltime, Scenario22ASuccessorIsReadyBeforeTheWorkerEnds) {
  for (const char* policy : {"auto", "queue"}) {
    World world;
    world.pool({.boot = 3min, .max = 2, .walltime = 30min}).policy(policy);
    world.job("a: {each: {range: 1-100}, run: sleep 1m, estimate: 1m, max_parallel: 1}").finish();
    ASSERT_EQ(world.runs().size(), 100) << policy;
    EXPECT_LE(world.launches(), 5) << policy;
    for (std::size_t next = 1; next < world.runs().size(); ++next) {
      EXPECT_LT(world.runs()[next].started - world.runs()[next - 1].ended.value(), 1min) << policy << next;
    }
  }
}

TEST(Walltime, ThatNoTaskFitsInFailsItWithoutEndlessLaunches) {
  World world;
  world.pool({.max = 1, .walltime = 10min}).policy("queue").tasks(1, 1h).finish();
  EXPECT_EQ(world.status().state, JobState::kFailed);
  EXPECT_LT(world.launches(), 8);
}

TEST_P(ShortLived, Scenario24ReclaimedAtEachStageOfDispatchWithAndWithoutNotice) {
  for (const Duration notice : {Duration{}, Duration{3ms}, Duration{2min}}) {
    for (Duration when = 9990ms; when < 10'080ms; when += 1ms) {
      World world;
      world.pool({.cpus = 2, .boot = 10s, .max = 1}).policy(GetParam());
      world.job("a: {each: {range: 1-20}, run: sleep 4ms}, b: {after: a, run: sleep 5m}").run_for(when);
      world.reclaim(WorkerId{1}, notice);
      world.finish();
      EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 21})) << when.count() << " " << notice.count();
    }
  }
}

TEST(Reclaiming, WithNoticeIsNeverHeldAgainstTheTask) {
  World world;
  world.pool({.max = 1}).policy("queue").tasks(1, 1h);
  for (int round = 0; round < 10; ++round) {
    world.run_for(5min);
    world.reclaim(world.workers().at(0), 2min);
  }
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_THAT(world.warnings(), IsEmpty());
  EXPECT_THAT(world.decisions(),
              Contains(Field(&DecisionRecord::why, "w1 left: its machine was taken back")));
}

TEST(Reclaiming, ThatIsAnnouncedDuringTheBootIsNoWalltime) {
  World world;
  world.pool({.boot = 1min, .max = 1, .walltime = 1h}).policy("queue").tasks(1, 10min).run_for(30s);
  for (int round = 0; round < 5; ++round) {
    world.reclaim(world.workers().at(0), 90s);
    world.run_for(2min);
  }
  world.finish();
  EXPECT_GT(world.kills(), 2);
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST_P(ShortLived, Scenario24ATaskThatKeepsKillingItsWorkersFailsAndSaysSo) {
  World world;
  world.pool({.max = 1}).policy(GetParam()).tasks(1, 1h).run_for(1min);
  while (!world.workers().empty() && world.launches() < 10) {
    world.kill_worker(world.workers().at(0));
    world.run_for(1min);
  }
  world.finish();
  EXPECT_EQ(world.launches(), 5);
  EXPECT_EQ(world.status().state, JobState::kFailed);
  EXPECT_THAT(to_text(world.recorded().back().outcome), HasSubstr("worker"));
}

}  // namespace
}  // namespace limber::testing
