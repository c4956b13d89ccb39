// The hard budget. World::finish also holds what the machines really cost against it.

#include <gmock/gmock.h>

#include <random>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// One a minute.
constexpr double kMinutely = 60;

auto budget_decision(const std::string& words) {
  return Contains(Field(&DecisionRecord::why, HasSubstr(words)));
}

void expect_within(const World& world, double budget) {
  EXPECT_LE(world.status().bill.cost.millionths, money(budget).millionths);
  EXPECT_LE(world.true_bill().millionths, money(budget).millionths);
}

class Budgeted : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Policies, Budgeted, ::testing::Values("auto", "queue", "fixed:8"));

TEST_P(Budgeted, Scenario34HoldsBySecondAndByHourWithARestartMidway) {
  for (const Duration unit : {Duration{1s}, Duration{1h}}) {
    for (const Duration outage : {Duration{20s}, Duration{3h}}) {
      World world;
      world.pool({.price = 1, .boot = 1min, .max = 4, .billing = {.unit = unit}}).policy(GetParam());
      world.budget(10).tasks(200, 10min).run_for(50min);
      world.crash();
      world.run_for(outage);
      world.restart();
      world.finish();
      expect_within(world, 10);
      EXPECT_EQ(world.status().state, JobState::kOverBudget);
      EXPECT_GE(world.status().tasks().done, 40) << "ten hours hold fewer than 60";
      EXPECT_EQ(world.status().tasks().failed, 0);
    }
  }
}

TEST_P(Budgeted, HoldsIfTheCoordinatorNeverReturns) {
  for (Duration when = 10s; when < 20min; when += 47s) {
    World world;
    world.pool({.price = kMinutely, .boot = 1min, .max = 8, .behaviour = {.boot_spread = 40s}})
        .policy(GetParam());
    world.budget(60).tasks(500, 20s).run_for(when);
    world.crash();
    world.run_for(20min);
    EXPECT_THAT(world.workers(), IsEmpty());
    world.restart();
    world.run_for(1s);
    expect_within(world, 60);
  }
}

TEST_P(Budgeted, KillsNoTaskOnceItKnowsHowLongTheyTake) {
  World world;
  world.pool({.cpus = 2, .price = kMinutely, .boot = 30s, .max = 8, .lease = 1min}).policy(GetParam());
  world.budget(200).tasks(1000, 3min).finish();
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
  EXPECT_EQ(world.kills(), 0);
  EXPECT_GT(world.status().bill.cost, money(190));
}

TEST_P(Budgeted, ThatCoversNoWorkerLaunchesNoneAndSaysSo) {
  World world;
  world.pool({.price = 1, .min = 1, .initial = 2, .billing = {.minimum = 1h}}).policy(GetParam());
  world.budget(0.99).deadline(1h).tasks(3, 1s).finish();
  EXPECT_EQ(world.launches(), 0);
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
  EXPECT_EQ(world.status().deadline_met, false);
  EXPECT_THAT(world.decisions(), budget_decision("the budget of 0.99 holds back 2 workers"));
  EXPECT_THAT(world.decisions(), budget_decision("the job stops"));
}

TEST_P(Budgeted, LetsFreeWorkersFinish) {
  World world;
  world.pool({.name = "own", .max = 1}).pool({.name = "cloud", .price = kMinutely, .min = 2, .lease = 1min});
  world.policy(GetParam()).budget(15).tasks(60, 1min).finish();
  expect_within(world, 15);
  EXPECT_GT(world.status().bill.cost, money(5));
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST_P(Budgeted, ThatIsAmpleChangesNothing) {
  const auto bill = [&](std::optional<double> budget) {
    World world;
    world.pool({.price = 1, .boot = 1min, .min = 8, .max = 8}).policy(GetParam());
    if (budget) {
      world.budget(*budget);
    }
    world.tasks(50, 5min).finish();
    return world.status().bill;
  };
  EXPECT_EQ(bill(100), bill(std::nullopt));
}

TEST_P(Budgeted, ThatStopsAJobSaysWhatFinishingCostsAndThatIsEnough) {
  for (const Duration unit : {Duration{1s}, Duration{1h}}) {
    World world;
    world.pool({.price = 1, .boot = 1min, .max = 8, .billing = {.unit = unit}}).policy(GetParam());
    world.budget(10).job("a: {each: {range: 1-150}, run: sleep 7m}, b: {after_each: a, run: sleep 1m}");
    world.finish();
    const JobStatus stopped = world.status();
    ASSERT_EQ(stopped.state, JobState::kOverBudget);
    ASSERT_TRUE(stopped.cost_to_finish && stopped.budget_to_finish);

    world.crash();
    world.goal({.budget = stopped.budget_to_finish}).restart();
    world.finish();
    EXPECT_EQ(world.status().state, JobState::kDone);
    EXPECT_EQ(std::ranges::count_if(world.runs(), &World::Run::ok), 300);
    const double rest = amount(world.status().bill.cost) - amount(stopped.bill.cost);
    EXPECT_NEAR(amount(*stopped.cost_to_finish), rest, rest / 4);
  }
}

TEST_P(Budgeted, HoldsWhileTerminationsAreRefused) {
  for (Duration when = 10s; when < 10min; when += 50s) {
    World world;
    world.faults().refused_terminations = sim::kAlways;
    world.pool({.price = kMinutely, .boot = 10min, .min = 2, .max = 2, .lease = 1min}).policy(GetParam());
    world.budget(50).tasks(500, 20s).run_for(when);
    world.set_max(0);
    world.run_for(3min);
    world.set_max(2);
    world.run_for(2h);
    expect_within(world, 50);
  }
}

TEST_P(Budgeted, ThatIsTightDoesNotLaunchAndReleaseByTurns) {
  for (const double speed : {0.3, 1.0, 2.0}) {
    for (const int min : {0, 10}) {
      World world;
      world.pool(
          {.boot = 1min, .min = min, .types = {{.name = "t", .cpus = 4, .price = 0.24, .speed = speed}}});
      world.policy(GetParam()).budget(1.2 / speed);
      world.job("a: {each: {range: 1-200}, run: sleep 5m, estimate: 5m}").finish();
      const auto let_go_for_money =
          std::ranges::count_if(world.notices<notice::WorkerEnded>(),
                                [](const auto& ended) { return ended.why.starts_with("the budget of"); });
      EXPECT_LE(let_go_for_money, world.status().bill.peak_workers) << speed << ", " << min;
    }
  }
}

TEST(Budget, ThatStopsAJobWithAnUntimedStepPricesTheOthers) {
  World world;
  world.pool({.cpus = 2, .price = kMinutely, .max = 1, .lease = 1min}).policy("queue").budget(12);
  world.job("a: {each: {range: 1-100}, run: sleep 1m}, merge: {after: a, run: sleep 1m}").finish();
  ASSERT_EQ(world.status().tasks().done, 20);
  EXPECT_FALSE(world.status().cost_to_finish);
  EXPECT_THAT(world.warnings(), Contains(HasSubstr(R"(at least 40.00 more, besides step "merge")")));
}

TEST(Bill, OfAnAbsurdPriceStopsAtTheLargestSum) {
  World world;
  world.pool({.price = 1e12}).policy("queue").tasks(20, 1h).finish();
  EXPECT_EQ(world.status().bill.cost.millionths, std::numeric_limits<std::int64_t>::max());
}

TEST(Budget, LetsIdleWorkersGoSoThatARunningTaskCanFinish) {
  World world;
  world.pool({.price = kMinutely, .min = 4, .lease = 1min}).policy("fixed:4");
  world.budget(100).job("long: {run: sleep 1h, estimate: 1h}").finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.kills(), 0);
}

TEST(Budget, StopsARunningTaskOnlyWhenJustItsLeaseIsLeft) {
  World world;
  world.pool({.price = kMinutely, .lease = 1min}).policy("queue").budget(30).tasks(1, 1h).finish();
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.waiting = 1}));
  ASSERT_EQ(world.runs().size(), 1);
  EXPECT_GT(world.runs()[0].ended.value(), Time{28min + 50s});
  EXPECT_THAT(world.decisions(), budget_decision("running tasks are stopped"));
}

TEST(Budget, ThatStopsATaskLetsItDieBeforeItRunsElsewhere) {
  World world;
  world.pool({.price = kMinutely, .lease = 1min}).policy("queue").budget(10).tasks(1, 1h).run_for(1min);
  world.start_worker_by_hand(1);
  world.finish();
  ASSERT_EQ(world.runs().size(), 2);
  EXPECT_LT(world.runs()[0].ended.value(), world.runs()[1].started);
}

TEST(Budget, IsNotStoppedByAWrongEstimate) {
  World world;
  world.pool({.price = kMinutely, .lease = 1min}).policy("queue");
  world.budget(10).job("a: {each: {range: 1-20}, run: sleep 1s, estimate: 10h}").finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(Budget, TakesACheaperTypeThanThePolicyWantsIfOnlyThatIsCovered) {
  World world;
  world.pool({.types = {{.name = "large", .cpus = 64, .price = 600}, {.name = "small", .price = 12}}});
  world.policy("queue").budget(5).tasks(64, 1s).finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
}

TEST(Budget, ThatIsLoweredHoldsAtOnce) {
  World world;
  world.pool({.price = kMinutely, .max = 10, .lease = 1min}).policy("queue");
  world.budget(1000).tasks(500, 1min).run_for(5min + 30s);
  world.budget(70).finish();
  expect_within(world, 70);
  EXPECT_THAT(world.decisions(), budget_decision("the budget is now 70.00"));
}

TEST(Budget, ThatIsLoweredBelowWhatIsSpentUsesOnlyTimeThatIsPaidFor) {
  World world;
  world.pool({.price = 1, .max = 3, .billing = {.unit = 1h}}).policy("queue");
  world.budget(100).tasks(500, 5min).run_for(11min);
  world.budget(1).run_for(30min);
  EXPECT_GT(world.status().tasks().done, 6);
  world.finish();
  EXPECT_EQ(world.status().bill.cost, money(3));
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
}

TEST(Budget, ThatIsRaisedAtAResumeFinishesWithoutRepeatingWork) {
  World world;
  world.pool({.price = kMinutely, .max = 2, .lease = 1min})
      .policy("queue")
      .budget(20)
      .tasks(40, 1min)
      .finish();
  ASSERT_EQ(world.status().state, JobState::kOverBudget);
  world.crash();
  world.budget(50).restart();
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.runs().size(), 40);
}

TEST(Budget, CountsAMachineThatCannotBeNamedUntilItCanBe) {
  World world;
  world.set_launches(World::Launches::kAreNotAnswered);
  world.set_listings_fail(true);
  world.pool({.price = kMinutely, .boot = 10min}).policy("queue").tasks(1, 1s).run_for(1s);
  world.stop(JobState::kCancelled, true);
  world.run_for(1min);
  world.set_listings_fail(false);
  world.finish();
  EXPECT_GT(world.true_bill(), money(1));
  EXPECT_NEAR(amount(world.status().bill.cost), amount(world.true_bill()), 0.02);
}

TEST(Budget, CountsFromTheStartOfAWorkerThatCouldNotCallAtFirst) {
  World world;
  world.pool({.price = kMinutely, .boot = 1min, .billing = {.from = Billing::From::kStart}}).policy("queue");
  world.tasks(1, 1min).run_for(1s);
  world.cut_link(WorkerId{1}, 3min);
  world.finish();
  EXPECT_GT(world.true_bill(), money(3));
  EXPECT_NEAR(amount(world.status().bill.cost), amount(world.true_bill()), 0.02);
}

TEST_P(Budgeted, HoldsWhereWorkersAreBilledFromAStartThatIsNeverHeardOf) {
  World world;
  world.set_launches(World::Launches::kCannotReach);
  world.pool({.price = kMinutely, .boot = 1min, .billing = {.from = Billing::From::kStart}, .lease = 1min});
  world.policy(GetParam()).budget(10).tasks(3, 1min).finish();
  expect_within(world, 10);
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
  EXPECT_THAT(world.decisions(), budget_decision("workers that never called may have cost"));
}

TEST(Budget, ChargesASuspendedCoordinatorsWorkersOnlyTheirLease) {
  const Pool pool{.name = "p", .types = {{.size = {1, kGiB}, .hourly_price = money(kMinutely)}}, .min = 1};
  engine::Engine engine({.pools = {pool}}, policy::make_policy("queue").value(), 1, {}, Time{});
  const auto job = std::make_shared<const Job>(graph_of({{.name = "task"}}).job);
  engine.handle(Time{}, event::JobSubmitted{.id = JobId{1}, .job = job, .keys = {StepKey{1}}});
  engine.handle(Time{},
                event::ItemsListed{JobId{1}, 0, Listing{.items = std::get<SharedItems>(job->steps[0].each)}});
  engine.handle(Time{}, event::Tick{});
  engine.handle(Time{}, event::Launched{WorkerId{1}, launch::Accepted{"machine"}});
  engine.handle(Time{}, event::Heard{LinkId{1}, report::Hello{.worker = WorkerId{1}}});
  engine.handle(Time{}, event::Tick{});

  const Time woken{10h};
  engine.handle(woken, event::Heard{LinkId{1}, report::Heartbeat{}});
  engine.handle(woken, event::Tick{});
  EXPECT_EQ(engine.bill(JobId{1}, woken).worker_time, kDefaultLease + 5s);
}

TEST(Budget, HoldsOnAnySiteThroughCrashesAndLostWorkers) {
  for (unsigned seed = 1; seed <= 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const auto pick = [&](int least, int most) {
      return least + static_cast<int>(random() % (most - least + 1));
    };
    World world(seed);
    for (const char* name : {"a", "b"}) {
      const Duration boot = pick(0, 90) * 1s;
      world.pool({.name = name,
                  .cpus = pick(1, 3),
                  .price = 6.0 * pick(1, 10),
                  .boot = boot,
                  .min = pick(0, 1),
                  .max = pick(1, 5),
                  .initial = pick(0, 1),
                  .billing = {.from = pick(0, 1) == 0 ? Billing::From::kRequest : Billing::From::kStart,
                              .unit = std::array<Duration, 3>{1s, 1min, 10min}.at(pick(0, 2)),
                              .minimum = pick(0, 2) * 2min},
                  .lease = pick(10, 120) * 1s,
                  .behaviour = {.boot_spread = boot / 2}});
    }
    const int budget = pick(1, 60);
    world.policy(std::array{"auto", "queue", "fixed:6"}.at(pick(0, 2))).budget(budget);
    world.tasks(pick(1, 150), pick(1, 200) * 1s);
    for (int round = pick(0, 4); round > 0; --round) {
      world.run_for(pick(0, 200'000) * 1ms);
      if (!world.workers().empty() && pick(0, 2) == 0) {
        world.cut_link(world.workers().front(), pick(1, 200) * 1s);
      }
      world.crash();
      world.run_for(pick(0, 200) * 1s);
      world.restart();
    }
    world.finish();
    expect_within(world, budget);
  }
}

}  // namespace
}  // namespace limber::testing
