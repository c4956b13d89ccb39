// Crashes, lost workers and broken links.

#include <gmock/gmock.h>

#include <random>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::IsEmpty;

TEST(Restart, ReattachesWorkersAndAdoptsBootingOnes) {
  World world;
  world.pool({.name = "quick", .max = 2})
      .pool({.name = "slow", .boot = 5min, .max = 2})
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

class Mischief {
 public:
  explicit Mischief(unsigned seed) : random_(seed) {}

  int pick(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

  void build(World& world) {
    const std::array policies{"auto", "queue:idle=3s", "fixed:3"};
    const std::array lengths{"2ms", "300ms", "7s"};
    world.policy(policies.at(pick(0, 2)));
    world.pool(
        {.name = "a", .cpus = pick(2, 4), .boot = pick(0, 5) * 1s, .min = pick(0, 1), .max = pick(1, 4)});
    world.pool({.name = "b", .cpus = 2, .price = 1, .boot = pick(0, 20) * 1s, .max = pick(0, 3)});
    const auto run = [&] { return std::string("run: sleep ") + lengths.at(pick(0, 2)); };
    std::string steps =
        "one: {each: {range: 1-30}, retries: 1, " + run() + " flaky " + std::to_string(pick(1, 2)) + "}";
    steps += ", two: {after_each: one, cpus: 2, " + run() + "}";
    steps += ", side: {each: {range: 1-20}, max_parallel: 3, " + run() + "}";
    world.job(steps + ", last: {after: [two, side], " + run() + "}");
  }

  void strike(World& world) {
    const std::vector<WorkerId> workers = world.workers();
    const int kind = pick(0, 9);
    if (world.is_down()) {
      world.restart();
    } else if (kind <= 1) {
      world.crash();
    } else if (kind == 2) {
      world.set_launches(static_cast<World::Launches>(pick(0, 3)));
    } else if (kind == 3) {
      world.set_listings_fail(pick(0, 1) == 1);
    } else if (kind == 4) {
      world.start_worker_by_hand(2);
    } else if (!workers.empty()) {
      const WorkerId worker = workers.at(pick(0, static_cast<int>(workers.size()) - 1));
      if (kind <= 6) {
        world.cut_link(worker, pick(1, 400) * 1s);
      } else if (kind == 7) {
        world.tell_worker_to_end(worker);
      } else if (kills_++ < 2) {
        world.kill_worker(worker);
      }
    }
  }

 private:
  std::mt19937 random_;
  int kills_ = 0;
};

/// Returns each start, to compare runs by.
std::string survive(unsigned seed) {
  World world;
  Mischief mischief(seed);
  mischief.build(world);
  for (int round = 0; round < 12; ++round) {
    world.run_for(mischief.pick(0, 2) == 0 ? mischief.pick(0, 20) * 1ms : mischief.pick(0, 9000) * 1ms);
    mischief.strike(world);
  }
  world.set_launches(World::Launches::kWork);
  world.set_listings_fail(false);
  if (world.is_down()) {
    world.restart();
  }
  world.finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 81}));
  std::string story;
  for (const World::Run& run : world.runs()) {
    story += run.task + worker_name(run.worker) + std::to_string(run.started.time_since_epoch().count());
  }
  return story;
}

TEST(SeededFaults, LeaveOneResultATaskAndNoMachine) {
  for (unsigned seed = 1; seed <= 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    survive(seed);
  }
}

TEST(SeededFaults, GiveTheSameRunForTheSameSeed) {
  EXPECT_EQ(survive(7), survive(7));
  EXPECT_NE(survive(7), survive(8));
}

}  // namespace
}  // namespace limber::testing
