// `auto` under a deadline, a budget, or both.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// At this price, cost is billed seconds.
const PoolSketch kCloud{.name = "cloud", .price = 3600, .boot = 1min};

std::string sweep(int tasks, std::string_view length, std::string_view estimate = "") {
  return fmt::format("dock: {{each: {{range: 1-{}}}, run: sleep {}{}{}}}", tasks, length,
                     estimate.empty() ? "" : ", estimate: ", estimate);
}

double cost_of(const World& world) {
  return amount(world.status().bill.cost);
}

int launches_in(const World& world, const std::string& pool) {
  return static_cast<int>(
      std::ranges::count(world.notices<notice::WorkerRequested>(), pool, &notice::WorkerRequested::pool));
}

void expect_met(World& world) {
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.status().deadline_met, true);
}

TEST(Deadline, IsMetWithFewMoreWorkersThanItTakes) {
  // 600 minutes of work in 59.
  World first;
  expect_met(first.pool(kCloud).deadline(1h).job(sweep(600, "1m", "1m")));
  EXPECT_LT(cost_of(first), 1.04 * 600 * 60);
  EXPECT_THAT(first.warnings(), IsEmpty());

  World second;
  second.pool(kCloud).experience(first.engine().experience(JobId{1}));
  expect_met(second.deadline(1h).job(sweep(600, "1m", "1m")));
  EXPECT_LE(second.launches(), 13);
  EXPECT_LT(second.launches(), first.launches());
}

TEST(Deadline, ThatIsFarOffTakesOneWorker) {
  World world;
  expect_met(world.pool(kCloud).deadline(24h).job(sweep(100, "1m", "1m")));
  EXPECT_EQ(world.launches(), 1);
}

TEST(Deadline, IsMetWithNoEstimateOrAWrongOne) {
  for (const char* estimate : {"", "5s", "10m"}) {
    SCOPED_TRACE(estimate);
    World world;
    expect_met(world.pool(kCloud).deadline(1h).job(sweep(600, "1m", estimate)));
    EXPECT_LT(cost_of(world), 1.3 * 600 * 60);
  }
}

TEST(Deadline, KeepsTimeForAStepThatHasNotBeenSeen) {
  World world;
  expect_met(
      world.pool(kCloud).deadline(1h).job(sweep(200, "1m") + ", merge: {after: dock, run: sleep 25m}"));
}

TEST(Deadline, HasWorkersReadyWhenAWideStepBegins) {
  World world;
  world.pool({.price = 3600, .boot = 5min}).deadline(52min);
  expect_met(
      world.job("first: {run: sleep 30m, estimate: 30m}, "
                "wide: {after: first, each: {range: 1-20}, run: sleep 10m, estimate: 10m}"));
  const auto is_ahead = [](Time time) { return time > Time{20min} && time < Time{35min}; };
  EXPECT_GE(std::ranges::count_if(world.launch_times(), is_ahead), 10);
}

TEST(Deadline, StartsTheLongestChainFirstWhenAnEarlierRunShowsIt) {
  std::vector<TaskSketch> tasks;
  tasks.reserve(31);
  for (int count = 0; count < 30; ++count) {
    tasks.push_back({.name = fmt::format("short{}", count), .length = 1min});
  }
  tasks.push_back({.name = "long", .length = 30min});
  World first;
  first.pool(kCloud).graph(tasks).finish();

  World second;
  second.pool({.price = 3600, .boot = 1min, .max = 2}).experience(first.engine().experience(JobId{1}));
  expect_met(second.deadline(36min).graph(tasks));
}

TEST(Deadline, TimesEachStepOfAPipelineEarly) {
  World world;
  world.pool(kCloud).deadline(3h).job(sweep(100, "1m") + ", score: {after_each: dock, run: sleep 1m}");
  world.run_for(4min);
  EXPECT_THAT(world.runs(), Contains(::testing::Field(&World::Run::task, HasSubstr("score"))));
}

TEST(Deadline, UsesPaidWorkersOnlyForWhatFreeOnesCannotDo) {
  const auto paid_seconds = [](Duration deadline) {
    World world;
    world.pool(kCloud).pool({.name = "free", .boot = 1min, .max = 5});
    expect_met(world.deadline(deadline).job(sweep(600, "1m", "1m")));
    EXPECT_EQ(launches_in(world, "free"), 5);
    return cost_of(world);
  };
  EXPECT_EQ(paid_seconds(4h), 0);
  // In an hour the free ones do 295 tasks.
  EXPECT_LT(paid_seconds(1h), 1.3 * 305 * 60);
}

TEST(Deadline, TakesAFastAndDearTypeOnlyIfItMust) {
  const auto type_for = [](Duration deadline) {
    World world;
    world.pool(
        {.boot = 1min, .types = {{.name = "slow", .price = 1}, {.name = "fast", .price = 8, .speed = 4}}});
    expect_met(world.deadline(deadline).job(sweep(1, "1h", "1h")));
    return world.notices<notice::WorkerRequested>().front().type.name;
  };
  EXPECT_EQ(type_for(4h), "slow");
  EXPECT_EQ(type_for(40min), "fast");
}

TEST(Deadline, FillsTheHoursThatItPaysFor) {
  World world;
  world.pool({.price = 1, .boot = 1min, .billing = {.unit = 1h}});
  expect_met(world.deadline(90min).job(sweep(500, "1m", "1m")));
  EXPECT_LE(cost_of(world), 10);
}

TEST(Deadline, CountsTheLaunchRate) {
  World world;
  world.pool({.price = 3600, .boot = 1min, .launch_rate = LaunchRate{2, 1min}});
  expect_met(world.deadline(30min).job(sweep(500, "1m", "1m")));
}

TEST(Deadline, IsMetOnWorkersThatLastLessLongThanTheJob) {
  World world;
  world.pool({.price = 3600, .boot = 2min, .walltime = 15min});
  expect_met(world.deadline(1h).job(sweep(300, "1m", "1m")));
  EXPECT_LT(cost_of(world), 1.35 * 300 * 60);
}

TEST(Deadline, DoesNotWithdrawTheSuccessorsThatItAsksFor) {
  World world;
  world.pool({.price = 3600, .boot = 2min, .walltime = 15min});
  expect_met(
      world.deadline(1h).job("dock: {each: {range: 1-100}, run: sleep 55s, estimate: 1m}, score: "
                             "{after_each: dock, run: sleep 130s, estimate: 2m}"));
  // Each has time for a little over four of the pairs.
  EXPECT_LE(world.launches(), 32);
}

TEST(Deadline, ThatIsImpossibleIsSaidAtOnceWithTheChain) {
  World world;
  world.pool(kCloud).deadline(30min);
  world.job(sweep(20, "20m", "20m") + ", merge: {after: dock, run: sleep 40m, estimate: 40m}").run_for(1s);
  EXPECT_THAT(world.warnings(),
              Contains(AllOf(HasSubstr("cannot be met"), HasSubstr("dock (20m), then merge (40m)"))));
  world.finish();
  EXPECT_EQ(world.status().deadline_met, false);
  EXPECT_LT(world.status().elapsed, 62min);
}

TEST(Deadline, ThatIsMovedChangesTheSize) {
  World world;
  world.pool(kCloud).deadline(10h).job(sweep(900, "1m", "1m")).run_for(10min);
  EXPECT_LE(world.workers().size(), 3);
  world.deadline(1h).run_for(10min);
  EXPECT_GE(world.workers().size(), 17);
  expect_met(world);
}

TEST(Deadline, SlipsAndSaysSoIfCostIsPreferred) {
  const auto run = [](World& world, Prefer prefer) {
    world.pool(kCloud).deadline(1h).prefer(prefer).job(sweep(200, "3m", "1m")).finish();
  };
  World fast;
  run(fast, Prefer::kPerformance);
  EXPECT_EQ(fast.status().deadline_met, true);
  World thrifty;
  run(thrifty, Prefer::kCost);
  EXPECT_EQ(thrifty.status().deadline_met, false);
  EXPECT_LT(cost_of(thrifty), cost_of(fast));
  EXPECT_THAT(thrifty.warnings(), Contains(HasSubstr("prefer: cost")));
}

TEST(Deadline, ExplainsGrowthByWhatWouldHappenWithoutIt) {
  World world;
  expect_met(world.pool(kCloud).deadline(1h).job(sweep(200, "3m", "1m")));
  std::vector<std::string> reasons;
  for (const DecisionRecord& decision : world.decisions()) {
    reasons.push_back(decision.why);
  }
  EXPECT_THAT(reasons, Contains(AllOf(HasSubstr("tasks of dock left"), HasSubstr("after the deadline"))));
}

// Each worker costs a boot, so more of them are faster and dearer.
TEST(OnlyABudget, BuysAsMuchSpeedAsItCan) {
  const auto time_within = [](double budget) {
    World world;
    world.pool({.price = 3600, .boot = 5min, .lease = 1min})
        .budget(budget)
        .job(sweep(200, "1m", "1m"))
        .finish();
    EXPECT_EQ(world.status().state, JobState::kDone);
    EXPECT_LE(cost_of(world), budget);
    return world.status().elapsed;
  };
  EXPECT_LT(time_within(200'000), 7min + 10s);
  EXPECT_LT(time_within(20'000), 25min);
  EXPECT_GT(time_within(15'000), 25min);
}

TEST(OnlyABudget, ThatCannotFinishTheJobIsSaidAtOnce) {
  World world;
  world.pool(kCloud).budget(6'000).job(sweep(200, "1m", "1m")).run_for(1s);
  EXPECT_THAT(world.warnings(), Contains(HasSubstr("too small to finish")));
}

TEST(OnlyABudget, IsNotSpentOnManyTasksOfUnknownLengthAtOnce) {
  World world;
  world.pool(kCloud).budget(20'000).job(sweep(100, "30m")).finish();
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
  // It could buy eleven.
  EXPECT_GE(world.status().tasks().done, 8);
}

TEST(Deadline, ThatOnlyLuckCanMeetIsCalledARisk) {
  World world;
  world.pool(kCloud).deadline(13min).job(sweep(20, "10m", "10m")).run_for(1s);
  EXPECT_THAT(world.warnings(), ::testing::ElementsAre(HasSubstr("at risk")));
}

TEST(Deadline, GivesWayToABudgetThatIsTooSmallAndSaysSo) {
  World world;
  world.pool({.price = 3600, .boot = 5min, .lease = 1min}).deadline(10min).budget(20'000);
  world.job(sweep(200, "1m", "1m")).finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_LT(world.status().elapsed, 25min);
  EXPECT_THAT(world.warnings(), Contains(HasSubstr("the budget is too small for the deadline")));
}

}  // namespace
}  // namespace limber::testing
