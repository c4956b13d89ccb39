// Crashes, lost workers and broken links.

#include <gmock/gmock.h>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::IsEmpty;

TEST(Restart, ReattachesWorkersAndAdoptsBootingOnes) {
  World world;
  world.pool({.name = "quick", .max = 2})
      .pool({.name = "slow", .boot = 5min, .max = 2})
      .policy("queue")
      .tasks(8, 10min)
      .run_for(1min);
  world.crash();
  world.run_for(30s);
  world.restart();
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.launches(), 4);
  EXPECT_EQ(world.status().bill.launches, 4);
  EXPECT_EQ(world.runs().size(), 8);
}

TEST(Restart, DoesNotTakeANewWorkerToBeGoneFromAListingThatLags) {
  World world;
  world.set_listing_age(20s);
  world.pool({.max = 1, .traits = {.listing_lag = 20s}}).policy("queue").tasks(1, 1min).run_for(5s);
  world.cut_link(WorkerId{1}, 2s);
  world.restart();
  world.finish();
  EXPECT_EQ(world.launches(), 1);
  EXPECT_EQ(world.runs().size(), 1);
}

TEST(Restart, RepeatsNoTaskWheneverTheCrashComes) {
  for (Duration when = 0ms; when < 160ms; when += 1ms) {
    World world;
    world.pool({.cpus = 2, .max = 2});
    world
        .job(
            "a: {each: {range: 1-30}, run: sleep 4ms}, b: {after_each: a, run: sleep 2ms}, c: {after: b, "
            "run: sleep 9ms}")
        .run_for(when);
    world.crash();
    world.run_for(1s);
    world.restart();
    world.finish();
    EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 61})) << when.count();
    EXPECT_EQ(world.runs().size(), 61) << when.count();
  }
}

TEST(Restart, ThatNeverComesLeavesNoWorkerAndBillsOnlyTheLease) {
  World world;
  world.pool({.name = "quick", .max = 1})
      .pool({.name = "slow", .boot = 2min, .max = 1})
      .policy("queue")
      .tasks(2, 1h)
      .run_for(1min);
  world.crash();
  world.run_for(6min + 1s);
  EXPECT_THAT(world.workers(), IsEmpty());
  world.run_for(24h);
  world.restart();
  world.run_for(1s);
  EXPECT_LT(world.status().bill.worker_time, 14min);
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(Restart, MatchesWhatWorkersHoldByItemAndNotByPosition) {
  World world;
  world.pool({.cpus = 3, .max = 1}).job("a: {each: [10s, 1h, 2h, 3h], run: 'sleep {}'}").run_for(5s);
  world.crash();
  world.run_for(10s);
  world.job("a: {each: [1s, 3h, 1h, 10s], run: 'sleep {}'}", JobId{1}).restart();
  world.finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 4}));
  EXPECT_EQ(world.runs().size(), 5);
  EXPECT_EQ(world.kills(), 1) << "only the task whose item was removed";
}

TEST(Restart, StartsNothingUntilUnwantedTasksHaveEnded) {
  World world;
  world.pool({.max = 2}).job("a: {each: [1h, 1s], run: 'sleep {}'}").run_for(5s);
  world.crash();
  world.job("a: {each: [2s, 3s], run: 'sleep {}'}", JobId{1}).restart();
  world.finish();
  ASSERT_EQ(world.runs().size(), 4);
  EXPECT_LT(world.runs()[0].ended.value(), world.runs()[2].started);
}

TEST(Restart, ReplacesAWorkerOfASizeThatThePoolNoLongerHas) {
  World world;
  world.pool({.max = 1}).tasks(9, 1min).run_for(30s);
  world.crash();
  world.site().pools[0].types[0].size.cpus = 8;
  world.restart();
  world.run_for(40s);
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.running = 8, .done = 1}));
  EXPECT_EQ(world.kills(), 0);
}

TEST(Restart, OfAFinishedJobLaunchesNothing) {
  World world;
  world.pool({.min = 2}).job("a: {run: sleep 1s}, b: {after: a, run: sleep 1s}").finish();
  world.crash();
  world.restart();
  world.finish();
  EXPECT_EQ(world.launches(), 2);
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(Link, ThatIsCutForLessThanTheLeaseRestartsNothing) {
  World world;
  world.pool({.cpus = 2}).job("a: {each: [1m, 10m], run: 'sleep {}'}").run_for(30s);
  world.cut_link(WorkerId{1}, 60s);
  world.finish();
  EXPECT_EQ(world.runs().size(), 2);
  EXPECT_EQ(world.launches(), 1);
}

TEST(Link, ThatIsCutForLongerEndsTheTaskBeforeItRunsElsewhere) {
  World world;
  world.pool({}).tasks(1, 1h).run_for(30s);
  world.cut_link(WorkerId{1}, 1h);
  world.finish();
  ASSERT_EQ(world.runs().size(), 2);
  EXPECT_LT(world.runs()[0].ended.value(), world.runs()[1].started);
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(ByHand, AWorkerThatIsEndedOrKilledCostsNoRetry) {
  World world;
  world.pool({.max = 0}).tasks(1, 1h);
  world.start_worker_by_hand(1);
  world.run_for(1min);
  world.start_worker_by_hand(1);
  world.tell_worker_to_end(WorkerId{1});
  world.run_for(1s);
  EXPECT_EQ(world.runs().size(), 2);
  world.start_worker_by_hand(1);
  world.kill_worker(WorkerId{2});
  world.run_for(11s);
  EXPECT_EQ(world.runs().size(), 3);
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
}

}  // namespace
}  // namespace limber::testing
