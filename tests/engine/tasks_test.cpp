// Which task runs when, and what comes of it.

#include <gmock/gmock.h>

#include <algorithm>

#include "formats/job_file.hpp"
#include "scheduling/fit.hpp"
#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::ElementsAre;

std::int64_t most_at_once(const std::vector<World::Run>& runs) {
  std::int64_t most = 0;
  for (const World::Run& run : runs) {
    most = std::max(most, std::ranges::count_if(runs, [&](const World::Run& other) {
                      return other.started <= run.started && run.started < other.ended.value();
                    }));
  }
  return most;
}

std::vector<std::string> order_of(const std::vector<World::Run>& runs) {
  std::vector<std::string> tasks;
  std::ranges::transform(runs, std::back_inserter(tasks), &World::Run::task);
  return tasks;
}

TEST(Workflow, RunsAnItemThroughAfterEachStepsBeforeTheNextItem) {
  World world;
  world.pool({.max = 1})
      .job(
          "a: {each: [x, y], run: sleep 1s}, b: {after_each: a, run: sleep 1s}, c: {after: b, run: sleep 1s}")
      .finish();
  EXPECT_THAT(order_of(world.runs()), ElementsAre("a[1]", "b[1]", "a[2]", "b[2]", "c[1]"));
}

TEST(Workflow, SkipsWhatDependsOnAFailureAndRunsTheRest) {
  World world;
  world.pool({})
      .job(R"(a: {each: [0, 1, 2], run: 'exit {}'}, each: {after_each: a, run: sleep 1s},
                        all: {after: a, each: [p, q], run: sleep 1s}, later: {after: each, run: sleep 1s},
                        glob: {after: all, each: {glob: '*'}, run: sleep 1s}, apart: {run: sleep 1s})")
      .finish();
  EXPECT_EQ(world.status().state, JobState::kFailed);
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 3, .failed = 2, .skipped = 6}));
}

TEST(Workflow, GoesOnPastAllowedFailuresAndStillFails) {
  for (const auto& [allowed, runs_last] :
       {std::pair{"1", false}, {"2", true}, {"49%", false}, {"50%", true}}) {
    World world;
    world.pool({})
        .job("a: {each: [0, '00', 1, 2], allow_failures: " + std::string(allowed) +
             ", run: 'exit {}'}, b: {after_each: a, run: sleep 1s}, last: {after: b, run: sleep 1s}")
        .finish();
    EXPECT_EQ(world.runs_of("last[1]").size(), runs_last ? 1 : 0) << allowed;
    EXPECT_EQ(world.status().state, JobState::kFailed);
  }
}

TEST(Workflow, FailsAStepWhoseItemsCannotBeReadWhenItIsReached) {
  World world;
  world.pool({})
      .job(
          "a: {run: sleep 1s}, b: {after: a, each: {glob: '*'}, run: sleep 1s}, c: {after_each: b, run: "
          "sleep 1s}")
      .finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 1, .failed = 1, .skipped = 1}));
  EXPECT_EQ(world.status().steps[1].problem, "the glob matches nothing");
}

TEST(Workflow, PassesAStepWithoutItems) {
  World world;
  world.pool({})
      .job("a: {each: [], run: sleep 1s}, b: {after_each: a, run: sleep 1s}, c: {after: b, run: sleep 1s}")
      .finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_THAT(order_of(world.runs()), ElementsAre("c[1]"));
}

TEST(Retries, AreUsedUpOneByOne) {
  World world;
  world.pool({}).job("a: {each: [3, 4], retries: 2, run: 'flaky {}'}").finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 1, .failed = 1}));
  EXPECT_EQ(world.runs_of("a[1]").size(), 3);
  EXPECT_EQ(world.runs_of("a[2]").size(), 3);
}

TEST(Retries, CoverATimeout) {
  World world;
  world.pool({}).job("a: {timeout: 1m, retries: 1, run: sleep 1h}").finish();
  ASSERT_EQ(world.recorded().size(), 2);
  EXPECT_EQ(world.recorded()[1].outcome.ending, Ending::kTimedOut);
  EXPECT_EQ(world.recorded()[1].verdict, Verdict::kFailed);
  EXPECT_LT(world.now(), Time{3min});
}

TEST(Retries, AreNotSpentOnLostWorkersButATaskThatKeepsLosingThemFails) {
  for (const int kills : {4, 5}) {
    World world;
    world.pool({}).tasks(1, 1h);
    for (int count = 0; count < kills; ++count) {
      world.run_for(1min);
      world.kill_worker(world.workers().at(0));
    }
    world.finish();
    EXPECT_EQ(world.status().state, kills == 4 ? JobState::kDone : JobState::kFailed);
  }
}

TEST(Retries, SpareTheNeighboursOfATaskThatKillsItsWorker) {
  for (const bool gently : {false, true}) {
    World world;
    world.pool({.cpus = 4, .max = 1}).tasks(6, 1min);
    for (int second = 0; second < 600; ++second) {
      world.run_for(1s);
      if (const World::Run guilty = world.runs_of("work[1]").back(); !guilty.ended) {
        gently ? world.tell_worker_to_end(guilty.worker) : world.kill_worker(guilty.worker);
      }
    }
    EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 5, .failed = 1}));
    EXPECT_EQ(world.launches(), 6);
  }
}

TEST(Retries, EndForATaskThatOutlastsEveryWalltimeButNotForOneThatIsOnlySaidTo) {
  for (const char* policy : {"queue", "fixed:1", "auto"}) {
    World world;
    world.pool({.boot = 1min, .max = 2, .walltime = 1h}).policy(policy);
    world.job("endless: {run: sleep 3h}, said: {each: [x, y], estimate: 5h, run: sleep 20m}").finish();
    EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 2, .failed = 1})) << policy;
    EXPECT_LE(world.runs_of("endless[1]").size(), 4) << policy;
  }
}

TEST(Memory, StopsOnlyTheTaskFurthestOverAndRerunsItWithTwiceAsMuch) {
  World world;
  world.pool({.cpus = 4, .memory = 4 * kGiB, .max = 1})
      .job("a: {each: [1G, 2500M, 1100M], memory: 1G, run: 'use {} sleep 1m'}")
      .finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.runs_of("a[1]").size(), 1);
  EXPECT_EQ(world.runs_of("a[3]").size(), 1);
  const auto greedy = world.runs_of("a[2]");
  ASSERT_EQ(greedy.size(), 3);
  EXPECT_EQ(greedy[1].attempt.reserved.memory, 2 * kGiB);
  EXPECT_EQ(greedy[2].attempt.reserved.memory, 4 * kGiB);
  EXPECT_EQ(world.recorded()[0].outcome.ending, Ending::kOutOfMemory);
}

TEST(Memory, MovesATaskToALargerWorkerAndFailsOneThatFitsNone) {
  World world;
  world.pool({.name = "small", .memory = kGiB}).pool({.name = "large", .memory = 4 * kGiB, .price = 1});
  world.job("a: {each: [3G, 5G], memory: 1G, retries: 5, run: 'use {} sleep 1m'}").finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.done = 1, .failed = 1}));
  EXPECT_EQ(world.runs_of("a[2]").size(), 1);
}

TEST(Prefetch, HidesTheRoundTripAndKeepsMaxParallel) {
  World world;
  world.set_latency(2ms);
  world.pool({.cpus = 2})
      .policy("fixed:4")
      .job("a: {each: {range: 1-900}, max_parallel: 3, run: sleep 1ms}")
      .finish();
  EXPECT_EQ(most_at_once(world.runs()), 3);
  EXPECT_EQ(world.runs().size(), 900);
  EXPECT_LT(world.status().elapsed, 400ms);
}

TEST(Prefetch, GivesBackWhatWaitsBehindALongTask) {
  World world;
  std::string items = "1h";
  for (int count = 1; count <= 200; ++count) {
    items += count == 50 ? ", 2h" : ", 0.001" + std::to_string(1000 + count);
  }
  world.pool({.cpus = 3, .max = 1}).job("a: {each: [" + items + "], run: 'sleep {}'}").run_for(2s);
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.running = 2, .done = 199}));
}

TEST(Halt, StartsNothingAfterTheLastAllowedFailure) {
  World world;
  world.pool({.max = 1})
      .job("a: {each: [0, '00', 1, '000', 2, '0000'], run: 'sleep 1ms exit {}'}", {},
           [](Job& job) { job.halt_after = 2; })
      .finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.waiting = 1, .done = 3, .failed = 2}));
  EXPECT_EQ(world.status().state, JobState::kFailed);
}

TEST(Stop, OnceLetsRunningTasksEndAndWithdrawsBootingWorkers) {
  World world;
  world.pool({.name = "quick", .max = 2})
      .pool({.name = "slow", .boot = 1h, .min = 5})
      .tasks(10, 1min)
      .run_for(30s);
  world.stop(JobState::kInterrupted, false);
  world.run_for(1s);
  EXPECT_EQ(world.workers().size(), 2);
  world.finish();
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.waiting = 8, .done = 2}));
  EXPECT_EQ(world.status().state, JobState::kInterrupted);
}

TEST(Stop, AtOnceFailsNoTaskAndDoesNotWaitForASilentWorker) {
  World world;
  world.pool({}).tasks(2, 1h).run_for(1min);
  world.cut_link(WorkerId{1}, 1h);
  world.stop(JobState::kCancelled, true);
  world.run_for(10s);
  EXPECT_EQ(world.status().state, JobState::kCancelled);
  EXPECT_EQ(world.status().tasks(), (TaskCounts{.waiting = 2}));
  EXPECT_THAT(world.workers(), ::testing::IsEmpty());
}

TEST(Jobs, ShareWorkersEvenlyAndEndApart) {
  World world;
  world.pool({.cpus = 4, .max = 1}).tasks(400, 1min).run_for(30s);
  world.tasks(6, 1min).run_for(1min);
  EXPECT_EQ(world.status(JobId{1}).tasks().running, 2);
  EXPECT_EQ(world.status(JobId{2}).tasks().running, 2);
  world.run_for(5min);
  EXPECT_EQ(world.status(JobId{2}).state, JobState::kDone);
  EXPECT_EQ(world.status(JobId{1}).tasks().running, 4);
}

TEST(Status, ForecastsTheTimeLeftOnlyFromWhatIsKnown) {
  World world;
  world.pool({.cpus = 2, .max = 1}).tasks(20, 1min).run_for(30s);
  EXPECT_EQ(world.status().time_left, std::nullopt);
  world.run_for(2min);
  EXPECT_EQ(std::chrono::round<std::chrono::seconds>(world.status().time_left.value()), 450s);
}

TEST(Status, ForecastsLaterStepsOnThePoolThatTheyWillHave) {
  World world;
  world.pool({.max = 8})
      .job(
          "a: {estimate: 1m, run: sleep 1m}, b: {after: a, each: {range: 1-32}, estimate: 1m, run: sleep 1m}")
      .run_for(30s);
  EXPECT_EQ(std::chrono::round<std::chrono::seconds>(world.status().time_left.value()), 4min + 30s);
}

TEST(Fit, NamesThePlaceOfATaskThatFitsNoWorker) {
  const Site site{.pools = {{.name = "cluster", .types = {{.size = {4, kGiB}}}}}};
  const auto problem = [&](const std::string& key) {
    const auto job = formats::parse_job("steps:\n  dock:\n    run: x\n    " + key + "\n", "job.yaml");
    const auto fit = scheduling::check_fit(job.value(), site);
    return fit ? "" : to_text(fit.error());
  };
  EXPECT_EQ(problem("pools: [clutser]"),
            R"(job.yaml:4:12: step "dock" names the pool "clutser", which the site lacks
    4 |     pools: [clutser]
      |            ^ did you mean "cluster"?)");
  EXPECT_THAT(problem("cpus: 8"),
              ::testing::StartsWith(
                  R"(job.yaml:4:11: step "dock" fits no worker: it needs 8 cpus, and the largest has 4)"));
  EXPECT_THAT(problem("memory: 2G"),
              ::testing::HasSubstr("it needs 2G of memory, and the largest with its cpus has 1G"));
  EXPECT_EQ(problem("cpus: 8\n    pools: manual"), "");
}

}  // namespace
}  // namespace limber::testing
