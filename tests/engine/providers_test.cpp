// Providers that refuse, lag or lose machines, and what is learned from those that do not.

#include <gmock/gmock.h>

#include "fleet/boot_times.hpp"
#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

int sum_of_changes(const World& world) {
  int sum = 0;
  for (const DecisionRecord& decision : world.decisions()) {
    sum += decision.change;
  }
  return sum;
}

std::int64_t machines_of_type(const World& world, const std::string& type) {
  return std::ranges::count_if(world.lives(), [&](const sim::Life& life) { return life.type.name == type; });
}

class Unreliable : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Policies, Unreliable, ::testing::Values("auto", "queue"));

TEST_P(Unreliable, Scenario5ListingsThatFailOrShowNothingReplaceNoWorkerThatIsHeard) {
  for (const bool fail : {true, false}) {
    World world;
    world.pool({.boot = 10s, .max = 8}).policy(GetParam());
    world.job("a: {each: {range: 1-4}, run: sleep 1h, estimate: 1h}").run_for(1min);
    ASSERT_EQ(world.launches(), 4);
    world.set_listings_fail(fail);
    world.faults().listings_are_empty = !fail;
    world.run_for(5min);
    world.faults() = {};
    world.finish();
    EXPECT_EQ(world.launches(), 4);
    EXPECT_THAT(world.runs(), SizeIs(4));
    EXPECT_EQ(world.status().state, JobState::kDone);
  }
}

TEST(Listings, Scenario5ThatShowNothingWhileAWorkerIsHeardReplaceNoBootingOneEither) {
  World world;
  world.pool({.boot = 3min, .max = 2}).policy("queue");
  world.job("a: {run: sleep 1m}, b: {after: a, each: {range: 1-2}, run: sleep 1h}").run_for(4min + 10s);
  ASSERT_EQ(world.launches(), 2);
  world.faults().listings_are_empty = true;
  world.run_for(5min);
  EXPECT_EQ(world.launches(), 2);
  EXPECT_EQ(world.status().tasks().running, 2);
}

TEST(Listings, AskedForInTheInstantOfALaunchDoNotSpeakOfIt) {
  // Each launch is made by a timer, and some of those fall together with that of a listing.
  World world;
  world.delays() = {.message = 0s, .commit = 0s, .provider = 0s, .listed_machine = 1ms};
  world.pool({.boot = 10min, .launch_rate = LaunchRate{1, 1s}, .traits = {.list_every = 1s, .list_gap = 1s}});
  world.policy("queue").tasks(20, 1min).finish();
  EXPECT_THAT(world.warnings(), ::testing::IsEmpty());
  EXPECT_EQ(world.launches(), 20);
}

TEST(LaunchRate, Scenario5HoldsUnderEveryPolicy) {
  for (const char* policy : {"auto", "queue", "fixed:40"}) {
    World world;
    world.pool({.min = 10, .initial = 20, .launch_rate = LaunchRate{3, 1min}}).policy(policy);
    world.tasks(40, 1h).run_for(4min + 30s);
    EXPECT_LE(world.launches(), 15) << policy;
    EXPECT_GE(world.launches(), 10) << policy;
  }
}

TEST(LaunchRate, HoldsAcrossARestart) {
  World world;
  world.pool({.launch_rate = LaunchRate{3, 1min}}).policy("queue").tasks(40, 1h).run_for(5s);
  world.restart();
  world.run_for(50s);
  EXPECT_EQ(world.launches(), 3);
}

TEST_P(Unreliable, Scenario6APilotThatVanishesIsDeclaredGoneAndReplacedOnce) {
  World world;
  world.set_launches(World::Launches::kVanish);
  world.pool({.boot = 1min}).policy(GetParam()).tasks(1, 1min).run_for(1s);
  world.set_launches(World::Launches::kWork);
  world.finish();
  ASSERT_EQ(world.launches(), 2);
  EXPECT_LT(world.launch_times()[1], Time{1min + 32s});
  EXPECT_THAT(world.decisions(), Contains(Field(&DecisionRecord::why, HasSubstr("w1 was lost"))));
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(sum_of_changes(world), 0);
}

TEST_P(Unreliable, Scenario8ADayOfRefusalsIsBoundedAndShownInStatus) {
  using Kind = launch::Refused::Kind;
  for (const Kind kind : {Kind::kFault, Kind::kCeiling, Kind::kNoCapacity}) {
    World world;
    world.refuse_launches({"account suspended", kind});
    world.pool({.price = 1, .billing = {.minimum = 1h}}).policy(GetParam()).tasks(50, 1min).run_for(24h);
    EXPECT_LT(world.launches(), 450);
    EXPECT_LE(world.decisions().size(), 4);
    EXPECT_THAT(world.warnings(), ElementsAre(HasSubstr("account suspended")));
    EXPECT_EQ(world.status().pools[0].problem, "account suspended");
    EXPECT_EQ(world.status().bill, Bill{});
    world.crash();
    world.restart();
    EXPECT_EQ(world.status().bill, Bill{});
  }
}

TEST(Refusals, ThatAreEachWordedDifferentlyAreNotEachWarnedOf) {
  World world;
  world.pool({}).policy("queue").tasks(1, 1min);
  for (int request = 0; request < 100; ++request) {
    world.refuse_launches({"request " + std::to_string(request) + " failed"});
    world.run_for(5min);
  }
  EXPECT_THAT(world.warnings(), SizeIs(5));
  EXPECT_THAT(world.status().pools[0].problem, HasSubstr("request 9"));
}

TEST_P(Unreliable, Scenario9RefusalsThatEndAfterTwoHoursNeedNobodysHelp) {
  using Kind = launch::Refused::Kind;
  for (const Kind kind : {Kind::kFault, Kind::kCeiling, Kind::kNoCapacity}) {
    World world;
    world.refuse_launches({"maintenance", kind});
    world.pool({.boot = 1min}).policy(GetParam());
    world.job("a: {each: {range: 1-10}, run: sleep 10m, estimate: 10m}").run_for(2h);
    world.set_launches(World::Launches::kWork);
    world.run_for(8min);
    EXPECT_EQ(world.status().tasks().running, 10);
    EXPECT_EQ(world.status().pools[0].problem, "");
    world.finish();
    EXPECT_EQ(world.status().state, JobState::kDone);
    EXPECT_EQ(world.status().bill.launches, 10);
    EXPECT_EQ(sum_of_changes(world), 0);
  }
}

TEST_P(Unreliable, Scenario10ACeilingOnQueuedJobsIsNoFault) {
  World world;
  world.faults().most_queued = 5;
  world.pool({.boot = 1min, .max = 30}).policy(GetParam());
  world.job("a: {each: {range: 1-30}, run: sleep 1h, estimate: 1h}").run_for(6min + 5s);
  EXPECT_EQ(world.status().tasks().running, 30) << "five more as soon as five have started";
  EXPECT_LT(world.launches(), 70);
  EXPECT_THAT(world.warnings(), ElementsAre(HasSubstr("allows no more workers just now")));
}

TEST(Refusals, CountInNeitherThePeakNorTheBill) {
  World world;
  world.pool({.price = 1, .billing = {.minimum = 1h}, .behaviour = {.capacity = 3}}).policy("queue");
  world.tasks(12, 1min).finish();
  EXPECT_EQ(world.status().bill.peak_workers, 3);
  EXPECT_EQ(world.status().bill.launches, 3);
  EXPECT_EQ(world.status().bill.cost, money(3));
}

TEST(Refusals, Scenario11ATypeWithoutCapacityGivesWayAndIsTriedAgain) {
  for (const char* policy : {"auto", "queue", "fixed:4"}) {
    World world;
    world.pool({.min = 2,
                .max = 4,
                .types = {{.name = "cheap", .price = 1}, {.name = "dear", .price = 2}},
                .walltime = 30min,
                .behaviour = {.type_capacity = {{"cheap", 0}}}});
    world.policy(policy).tasks(400, 1min).run_for(10s);
    EXPECT_GE(machines_of_type(world, "dear"), 2) << policy;
    world.site().pools[0].behaviour.type_capacity.clear();
    world.finish();
    EXPECT_GT(machines_of_type(world, "cheap"), 0) << policy;
  }
}

TEST(Refusals, ForACapacityThatASmallerWorkerTakesUpMakeItGiveWay) {
  for (const char* policy : {"auto", "queue", "fixed:2"}) {
    World world;
    world.pool(
        {.min = 1, .types = {{.name = "small"}, {.name = "large", .cpus = 2}}, .behaviour = {.capacity = 1}});
    world.policy(policy).job("a: {run: sleep 1m}, b: {after: a, run: sleep 1m, cpus: 2}").finish(15min);
    EXPECT_EQ(world.status().state, JobState::kDone) << policy;
  }
}

TEST_P(Unreliable, Scenario13AMachineThatIsCancelledBeforeItCanBeListedIsTerminated) {
  for (const auto launches : {World::Launches::kWork, World::Launches::kAreNotAnswered}) {
    World world;
    world.set_launches(launches);
    world.set_listing_age(20s);
    world.pool({.boot = 1h, .traits = {.list_every = 5s, .list_gap = 1s, .listing_lag = 30s}})
        .policy(GetParam());
    world.job("a: {each: {range: 1-3}, run: sleep 9h, estimate: 9h}").run_for(1s);
    world.stop(JobState::kCancelled, true);
    world.run_for(30s);
    EXPECT_EQ(world.launches(), 3);
    EXPECT_THAT(world.workers(), IsEmpty());
    world.finish();
    EXPECT_EQ(world.status().state, JobState::kCancelled);
  }
}

TEST_P(Unreliable, Scenario16AMachineWhoseWorkerNeverCallsIsTerminatedAndPaidFor) {
  World world;
  world.set_launches(World::Launches::kNeverCall);
  world.pool({.price = 60, .boot = 1min}).policy(GetParam()).tasks(1, 1s).run_for(1s);
  world.set_launches(World::Launches::kWork);
  world.finish();
  ASSERT_THAT(world.lives(), SizeIs(2));
  EXPECT_LT(world.lives()[0].ended.value(), Time{4min + 1s});
  EXPECT_GE(world.status().bill.cost, money(5));
  EXPECT_NEAR(amount(world.status().bill.cost), amount(world.true_bill()), 0.04);
  EXPECT_THAT(world.warnings(), ElementsAre(HasSubstr("did not call in time")));
}

TEST(Machines, AreGivenLongerWhereBootsAreFarSlowerThanStated) {
  World world;
  world.pool({.boot = 10s, .max = 2}).policy("queue").tasks(20, 1h).run_for(0s);
  world.site().pools[0].boot = 1h;
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_THAT(world.warnings(), Contains(HasSubstr("did not call in time")));
  EXPECT_LT(world.launches(), 16);
}

TEST(Max, Scenario20LoweredToZeroUnderLoadEmptiesThePoolWithoutAKill) {
  for (const char* policy : {"auto", "queue", "fixed:4"}) {
    World world;
    world.pool({.cpus = 2, .min = 4, .max = 4}).policy(policy).tasks(40, 10min).run_for(15min);
    world.set_max(0);
    world.run_for(1h);
    EXPECT_THAT(world.workers(), IsEmpty()) << policy;
    EXPECT_THAT(world.runs(), SizeIs(16)) << policy;
    EXPECT_EQ(world.kills(), 0) << policy;
    EXPECT_FALSE(world.status().time_left) << policy;
    world.set_max(1);
    world.finish();
    EXPECT_EQ(world.status().state, JobState::kDone) << policy;
  }
}

TEST_P(Unreliable, Scenario27ALinkCutForAMinuteInMidTaskRestartsNothing) {
  World world;
  world.pool({}).policy(GetParam()).tasks(1, 1min).run_for(30s);
  world.cut_link(WorkerId{1}, 60s);
  world.finish();
  EXPECT_EQ(world.launches(), 1);
  EXPECT_THAT(world.runs(), SizeIs(1));
  EXPECT_THAT(world.recorded(), ElementsAre(Field(&AttemptRecord::verdict, Verdict::kDone)));
}

TEST(Boots, AreKeptForTheNextRunExceptThoseOfWarmWorkers) {
  World world;
  world.set_latency({});
  world.pool({.boot = 1min, .max = 5, .initial = 2, .traits = {.starts_warm = true}}).policy("queue");
  world.tasks(5, 10min).finish();
  const std::vector<Duration> boots = world.engine().experience(JobId{1}).boots.at("pool");
  EXPECT_THAT(boots, SizeIs(3));
  EXPECT_THAT(boots, Each(::testing::AllOf(::testing::Ge(1min), ::testing::Lt(1min + 10ms))));
}

TEST(Boots, ThatAreExactLeaveNoDoubt) {
  fleet::BootTimes times(1min);
  EXPECT_GT(times.deviation(), Duration{});
  for (int boot = 0; boot < 100; ++boot) {
    times.on_boot(1min);
    EXPECT_EQ(times.mean(), 1min);
    EXPECT_EQ(times.deviation(), Duration{});
  }
}

TEST(Boots, OfHistoryOutrankTheSiteAndGiveWayToThisRun) {
  fleet::BootTimes times(10s);
  times.recall({90s, 100s, 110s});
  EXPECT_EQ(times.mean(), 100s);
  EXPECT_EQ(times.deviation(), 10s);
  for (int boot = 0; boot < 4; ++boot) {
    times.on_boot(30s);
  }
  EXPECT_EQ(times.mean(), 30s);
  EXPECT_THAT(times.seen(), SizeIs(4));
}

}  // namespace
}  // namespace limber::testing
