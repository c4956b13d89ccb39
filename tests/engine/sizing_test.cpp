// How many workers there are: policies, the arbiter and the bill.

#include <gmock/gmock.h>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::HasSubstr;

class Following : public ::testing::TestWithParam<const char*> {
 protected:
  Following() { world.policy(GetParam()); }
  World world;
};
INSTANTIATE_TEST_SUITE_P(Policies, Following, ::testing::Values("auto", "queue"),
                         [](const auto& policy) { return std::string(policy.param); });

TEST_P(Following, CountsBootingWorkersAsSupply) {
  world.pool({.boot = 100s}).tasks(3, 10min).run_for(99s);
  EXPECT_EQ(world.launches(), 3);
  world.finish();
  EXPECT_EQ(world.launches(), 3);
}

TEST_P(Following, LeavesSteadyDemandAlone) {
  world.pool({.boot = 30s}).job("work: {each: {range: 1-5000}, max_parallel: 5, run: sleep 20s}");
  world.run_for(100 * 120s);
  EXPECT_EQ(world.launches(), 5);
  EXPECT_EQ(world.workers().size(), 5);
  EXPECT_THAT(world.notices<notice::WorkerEnded>(), ::testing::IsEmpty());
}

TEST_P(Following, CountsWorkersStartedByHandAsSupply) {
  world.pool({.name = "a", .boot = 20s, .max = 4}).pool({.name = "b", .boot = 20s});
  world.job("gate: {pools: manual, run: sleep 1s}, work: {after: gate, each: {range: 1-10}, run: sleep 1h}");
  for (int count = 0; count < 4; ++count) {
    world.start_worker_by_hand(1);
  }
  world.run_for(10min);
  EXPECT_EQ(world.status().tasks().running, 10);
  world.finish();
  EXPECT_EQ(world.launches(), 6);
  EXPECT_THAT(world.workers(), ::testing::IsEmpty());
}

TEST_P(Following, AsksForNoWorkerForTasksThatWaitForOthers) {
  world.pool({.boot = 20s})
      .job("first: {run: sleep 1h}, wide: {after: first, each: {range: 1-50}, run: sleep 1h}");
  world.run_for(59min);
  EXPECT_EQ(world.launches(), 1);
}

TEST_P(Following, AsksForNoWorkerThatTheJobsLimitWouldLeaveIdle) {
  world.pool({.boot = 20s});
  world.job("a: {each: {range: 1-9}, run: sleep 1h}, b: {each: {range: 1-9}, run: sleep 1h}", {},
            [](Job& job) { job.max_parallel = 4; });
  world.finish();
  EXPECT_EQ(world.launches(), 4);
}

TEST_P(Following, AsksOnlyPoolsWhoseWorkersCouldRunTheTask) {
  world.pool({.name = "small", .cpus = 2})
      .pool({.name = "other", .cpus = 8})
      .pool({.name = "large", .cpus = 8});
  world.job("work: {each: {range: 1-4}, cpus: 4, pools: [small, large], run: sleep 1h}").finish();
  const auto requests = world.notices<notice::WorkerRequested>();
  ASSERT_EQ(requests.size(), 2);
  EXPECT_THAT(requests, ::testing::Each(::testing::Field(&notice::WorkerRequested::pool, "large")));
}

TEST_P(Following, PacksByMemoryAsWellAsCpus) {
  world.pool({.cpus = 8, .memory = 8 * kGiB})
      .job("work: {each: {range: 1-6}, memory: 3G, run: sleep 1h}")
      .finish();
  EXPECT_EQ(world.launches(), 3);
}

TEST_P(Following, SwapsAWorkerThatIsTooSmallWhenThePoolIsFull) {
  world.site(
      "pools: {p: {provider: local, min: 1, max: 1, types: [{name: s, cpus: 1}, {name: l, cpus: 4}]}}");
  world.job("a: {run: sleep 1s}, b: {after: a, cpus: 4, run: sleep 1s}").run_for(5s);
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(Queue, ReleasesAfterItsIdleTime) {
  World world;
  world.pool({}).policy("queue:idle=30s").job("work: {each: [10s, 1h], run: 'sleep {}'}").run_for(39s);
  EXPECT_EQ(world.workers().size(), 2);
  world.run_for(2s);
  EXPECT_EQ(world.workers().size(), 1);
}

TEST(Queue, KillsNoTaskThatArrivesDuringARelease) {
  // The second job's task becomes ready in each millisecond around the release of the idle worker.
  for (Duration offset = -20ms; offset < 60ms; offset += 1ms) {
    World world;
    world.set_latency(5ms);
    world.pool({.max = 2})
        .policy("queue:idle=10s")
        .job("work: {each: [1s, 1m], run: 'sleep {}'}")
        .run_for(11s + offset);
    world.job("late: {run: sleep 1s}").finish();
    EXPECT_EQ(world.kills(), 0);
    EXPECT_EQ(world.runs_of("late[1]").size(), 1);
  }
}

TEST(Fixed, HoldsItsWorkersFromStartToEndAndReplacesALostOne) {
  World world;
  world.pool({.boot = 5s})
      .policy("fixed:4")
      .job("a: {run: sleep 1h}, b: {after: a, run: sleep 1h}")
      .run_for(30min);
  EXPECT_EQ(world.workers().size(), 4);
  world.kill_worker(WorkerId{3});
  world.run_for(80min);
  EXPECT_EQ(world.workers().size(), 4);
  world.finish();
  EXPECT_EQ(world.launches(), 5);
}

TEST(Fixed, ServesStepsThatNeedDifferentPoolsWithOneWorker) {
  World world;
  world.pool({.name = "x"}).pool({.name = "y"}).policy("fixed:1");
  world.job("a: {pools: x, run: sleep 1m}, b: {after: a, pools: y, run: sleep 1m}").finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.launches(), 2);
}

TEST(Fixed, SwapsNoWorkerForAStepThatTheJobsLimitHoldsBack) {
  World world;
  world.pool({.name = "x"}).pool({.name = "y"}).pool({.name = "z"}).policy("fixed:2");
  world.job("a: {pools: x, run: sleep 1m}, b: {pools: y, run: sleep 1m}, c: {pools: z, run: sleep 1m}", {},
            [](Job& job) { job.max_parallel = 1; });
  world.finish();
  EXPECT_EQ(world.launches(), 3);
}

TEST(Arbiter, HoldsEveryPolicyBetweenMinAndMax) {
  for (const char* policy : {"auto", "queue:idle=1s", "fixed:1", "fixed:50"}) {
    World world;
    world.pool({.boot = 1s, .min = 2, .max = 5}).policy(policy);
    world.job("wide: {each: {range: 1-20}, run: sleep 1m}, last: {after: wide, run: sleep 1h}")
        .run_for(50min);
    EXPECT_EQ(world.workers().size(), policy == std::string("fixed:50") ? 5 : 2) << policy;
    world.finish();
    EXPECT_LE(world.status().bill.peak_workers, 5);
  }
}

TEST(Arbiter, AsksForInitialWorkersOnlyOnce) {
  World world;
  world.site("pools: {p: {provider: local, boot: 10s, initial: 3, max: 9}}").tasks(1, 1h).run_for(9s);
  EXPECT_EQ(world.workers().size(), 3);
  world.run_for(1min);
  EXPECT_EQ(world.workers().size(), 1);
  EXPECT_EQ(world.launches(), 3);
}

TEST(Arbiter, HoldsTheLaunchRate) {
  World world;
  world.site("pools: {p: {provider: local, max: 99, launch_rate: 4/min}}").tasks(20, 1h).run_for(10min);
  const std::vector<Time>& times = world.launch_times();
  ASSERT_EQ(times.size(), 20);
  for (std::size_t index = 4; index < times.size(); ++index) {
    EXPECT_GE(times[index] - times[index - 4], 1min);
  }
}

TEST(Arbiter, DrainsWorkersAboveALoweredMaxWithoutKillingWork) {
  World world;
  world.pool({.max = 4}).tasks(12, 1min).run_for(30s);
  world.crash();
  world.site().pools[0].max = 1;
  world.restart();
  world.run_for(40s);
  EXPECT_EQ(world.workers().size(), 1);
  world.finish();
  EXPECT_EQ(world.kills(), 0);
  EXPECT_EQ(world.runs().size(), 12);
}

TEST(Fleet, BacksOffFromAPoolThatRefusesAndGoesOnWhenItWorks) {
  World world;
  world.set_launches(World::Launches::kAreRefused);
  world.pool({.price = 1}).tasks(10, 1min).run_for(2h);
  EXPECT_LT(world.launches(), 70);
  EXPECT_EQ(world.status().pools[0].problem, "the queue is closed");
  EXPECT_EQ(world.status().bill.cost, Money{});
  ASSERT_EQ(world.notices<notice::Warning>().size(), 1);
  EXPECT_THAT(world.notices<notice::Warning>()[0].text, HasSubstr("the queue is closed"));
  world.set_launches(World::Launches::kWork);
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(Fleet, EndsAndPaysForAMachineThatNeverCalls) {
  World world;
  world.set_launches(World::Launches::kNeverCall);
  world.pool({.price = 3600, .boot = 10s}).tasks(1, 1s).run_for(1s);
  world.set_launches(World::Launches::kWork);
  world.finish();
  EXPECT_EQ(world.launches(), 2);
  EXPECT_GT(world.status().bill.cost, Money{100'000'000});
}

TEST(Fleet, EndsAMachineWhoseLaunchWasNeverAnswered) {
  World world;
  world.set_launches(World::Launches::kAreNotAnswered);
  world.pool({.boot = 1min, .max = 3}).tasks(9, 1s).run_for(10ms);
  world.stop(JobState::kCancelled, true);
  world.finish();
  EXPECT_EQ(world.launches(), 3);
}

TEST(Fleet, ReplacesNothingWhileListingsFail) {
  World world;
  world.set_listings_fail(true);
  world.pool({.boot = 2min}).tasks(3, 1h).run_for(30min);
  EXPECT_EQ(world.launches(), 3);
  EXPECT_EQ(world.kills(), 0);
}

TEST(Bill, RoundsEachWorkerUpToItsUnitAndMinimum) {
  const auto cost = [](const std::string& keys) {
    World world;
    world.site("pools: {p: {provider: local, price: 3600, boot: 10s, max: 2, " + keys + "}}")
        .tasks(2, 100s)
        .finish();
    return world.status().bill.cost.millionths / 1'000'000;
  };
  EXPECT_EQ(cost("billing: 1s"), 2 * 111);
  EXPECT_EQ(cost("billing: 1m"), 2 * 120);
  EXPECT_EQ(cost("min_billed: 10m"), 2 * 600);
  EXPECT_EQ(cost("billed_from: start"), 2 * 101);
}

}  // namespace
}  // namespace limber::testing
