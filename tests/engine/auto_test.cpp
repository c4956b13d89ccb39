// `auto` with no deadline and no budget: boots, gaps, time that is paid for, and the choice of machines.

#include <gmock/gmock.h>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::ElementsAre;

TEST(Auto, AsksForNoWorkerThatWouldComeAfterTheWorkHasStarted) {
  World world;
  world.pool({.boot = 100s})
      .job(
          "first: {run: sleep 1s}, short: {after: first, each: {range: 1-8}, estimate: 10s, run: sleep 10s}");
  world.finish();
  EXPECT_EQ(world.launches(), 1);
}

TEST(Auto, GrowsWhenTasksOutlastTheirEstimate) {
  World world;
  world.pool({.boot = 100s})
      .job("first: {run: sleep 1s}, long: {after: first, each: {range: 1-8}, estimate: 10s, run: sleep 1h}");
  world.run_for(10min);
  EXPECT_EQ(world.status().tasks().running, 8);
}

TEST(Auto, ReleasesExactlyTheIdleWorkers) {
  World world;
  world.pool({.boot = 10s})
      .job("work: {each: [1h, 60s, 61s, 2h, 62s, 63s, 64s, 3h, 65s, 66s], run: 'sleep {}'}");
  world.run_for(1min);
  ASSERT_EQ(world.workers().size(), 10);
  world.run_for(1min);
  EXPECT_THAT(world.workers(),
              ElementsAre(world.runs_of("work[1]")[0].worker, world.runs_of("work[4]")[0].worker,
                          world.runs_of("work[8]")[0].worker));
  world.finish();
  EXPECT_EQ(world.kills(), 0);
}

constexpr const char* kWideGapWide =
    "a: {each: {range: 1-8}, run: sleep 10m}, c: {after: b, each: {range: 1-8}, run: sleep 10m}, b: {after: "
    "a, ";

TEST(Auto, KeepsWorkersThroughAGapShorterThanABoot) {
  World world;
  world.pool({.boot = 60s}).job(kWideGapWide + std::string("run: sleep 30s}")).finish();
  EXPECT_EQ(world.launches(), 8);
}

TEST(Auto, ReleasesAtOnceBeforeAGapKnownToBeLonger) {
  World world;
  world.pool({.boot = 60s})
      .job(kWideGapWide + std::string("estimate: 5m, run: sleep 5m}"))
      .run_for(11min + 2s);
  EXPECT_EQ(world.workers().size(), 1);
}

TEST(Auto, WaitsOnlyOneBootTimeInAGapOfUnknownLength) {
  World world;
  world.pool({.boot = 60s}).job(kWideGapWide + std::string("run: sleep 5m}")).run_for(11min + 58s);
  EXPECT_EQ(world.workers().size(), 8);
  world.run_for(4s);
  EXPECT_EQ(world.workers().size(), 1);
}

TEST(Auto, KeepsAWorkerWhoseTimeIsPaidForWhileWorkIsToCome) {
  World world;
  world.site("pools: {free: {provider: local}, paid: {provider: local, price: 1, billing: 1h, max: 2}}");
  world
      .job(
          "a: {each: {range: 1-8}, pools: free, run: sleep 1m}, b: {after_each: a, pools: paid, run: sleep "
          "1s}")
      .finish();
  EXPECT_EQ(world.status().bill.cost, Money{1'000'000});
}

TEST(Auto, WithdrawsBootingWorkersThatAreNoLongerNeeded) {
  World world;
  world.pool({.boot = 10min}).job("work: {each: [1s, 2s, 3s, 1h], run: 'sleep {}'}").run_for(1s);
  ASSERT_EQ(world.launches(), 4);
  world.start_worker_by_hand(4);
  world.run_for(1min);
  EXPECT_EQ(world.workers().size(), 1);
}

TEST(Auto, LeavesPaidPoolsUnusedWhileAFreeOneCanDoTheWork) {
  World world;
  world.pool({.name = "paid", .cpus = 4, .price = 1}).pool({.name = "free", .max = 2});
  world.job("small: {each: {range: 1-20}, run: sleep 1m}, large: {after: small, cpus: 4, run: sleep 1m}")
      .run_for(9min);
  EXPECT_EQ(world.status().bill.cost, Money{});
  world.finish();
  EXPECT_EQ(world.notices<notice::WorkerRequested>().back().pool, "paid");
}

TEST(Auto, ChoosesTheTypeThatRunsTheTasksForLeast) {
  World world;
  world.site(
      "pools: {p: {provider: local, max: 9, types: [{name: s, cpus: 1, price: 1}, {name: l, cpus: 4, price: "
      "3}]}}");
  world.tasks(9, 1h).run_for(1s);
  std::vector<std::string> types;
  for (const auto& request : world.notices<notice::WorkerRequested>()) {
    types.push_back(request.type.name);
  }
  EXPECT_THAT(types, ::testing::UnorderedElementsAre("l", "l", "s"));
}

TEST(Auto, ExplainsEachChange) {
  World world;
  world.pool({.boot = 1min}).job("dock: {each: {range: 1-3}, estimate: 40m, run: sleep 40m}").finish();
  const auto changes = world.notices<notice::PoolResized>();
  ASSERT_GE(changes.size(), 2);
  EXPECT_EQ(changes[0].change, 3);
  EXPECT_EQ(changes[0].why,
            "3 tasks of dock left at about 40m each; 3 workers are the best balance of time and cost");
  EXPECT_EQ(changes.back().size, 0);
}

}  // namespace
}  // namespace limber::testing
