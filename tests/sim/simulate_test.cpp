#include "sim/simulate.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "sim/random.hpp"

namespace limber::sim {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;

double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// One step on one pool of single cpus, where a second costs 1.
class Rehearsing : public ::testing::Test {
 protected:
  void estimate(std::uint32_t tasks, Duration each) {
    step().each = std::make_shared<const Items>(Items{.sources = {Range{.first = 1, .count = tasks}}});
    step().estimate = each;
  }

  void record(const std::vector<Duration>& recorded) {
    estimate(static_cast<std::uint32_t>(recorded.size()), {});
    step().estimate.reset();
    workload.steps = {{.lengths = recorded}};
  }

  Result<JobStatus> run(const std::string& policy, std::uint64_t seed = 1) {
    lengths.clear();
    boots.clear();
    lives.clear();
    std::map<WorkerId, Time> since;
    const auto watch = [&](Time now, const Notice& notice) {
      if (const auto* requested = std::get_if<notice::WorkerRequested>(&notice)) {
        since[requested->worker] = now;
      } else if (const auto* ready = std::get_if<notice::WorkerReady>(&notice)) {
        boots.push_back(now - std::exchange(since[ready->worker], now));
      } else if (const auto* ended = std::get_if<notice::WorkerEnded>(&notice)) {
        lives.push_back(now - since[ended->worker]);
      } else if (const auto* finished = std::get_if<notice::TaskFinished>(&notice)) {
        lengths[finished->task.position] = finished->attempt.outcome.usage.wall;
      }
    };
    return simulate({.workload = std::make_shared<const Workload>(workload),
                     .site = {.pools = {pool}},
                     .policy = policy,
                     .experience = earlier,
                     .seed = seed},
                    watch);
  }

  Step& step() { return workload.job.steps[0]; }

  Workload workload{.job = {.steps = {{.name = "work"}}}};
  Pool pool{.name = "cloud",
            .provider = "simulated",
            .types = {{.size = {1, kGiB}, .hourly_price = {3'600'000'000}}},
            .boot = 60s,
            .max = 500};
  std::shared_ptr<const Experience> earlier;

  std::map<Position, Duration> lengths;
  std::vector<Duration> boots;
  std::vector<Duration> lives;
};

TEST_F(Rehearsing, UsesRecordedLengthsExactlyAndAddsNoDelay) {
  record({10s, 0s, 2h, 1ms});
  const JobStatus status = run("fixed:1").value();
  EXPECT_EQ(status.state, JobState::kDone);
  EXPECT_EQ(status.elapsed, 60s + 10s + 2h + 1ms);
  EXPECT_EQ(status.bill.launches, 1);
  EXPECT_EQ(status.bill.cost, Money{7'271'000'000});
}

TEST_F(Rehearsing, DrawsLengthsAroundTheEstimate) {
  estimate(2000, 100s);
  ASSERT_TRUE(run("fixed:20"));
  double sum = 0;
  double squares = 0;
  for (const auto& [position, length] : lengths) {
    sum += seconds(length);
    squares += (seconds(length) - 100) * (seconds(length) - 100);
  }
  EXPECT_NEAR(sum / 2000, 100, 1);
  EXPECT_NEAR(squares / 2000, 10 * 10, 12);
}

TEST_F(Rehearsing, DrawsAroundEachItemsEarlierTimeRatherThanTheEstimate) {
  estimate(3, 1s);
  earlier = std::make_shared<const Experience>(Experience{
      .steps = {{.tasks = 2, .timings = {{fingerprint({"2"}), 1000s}, {fingerprint({"1"}), 10s}}}}});
  ASSERT_TRUE(run("queue"));
  EXPECT_NEAR(seconds(lengths[0]), 10, 3);
  EXPECT_NEAR(seconds(lengths[1]), 1000, 300);
  EXPECT_NEAR(seconds(lengths[2]), 505, 152);
}

TEST_F(Rehearsing, GivesEveryPolicyTheSameJobAndEachSeedAnother) {
  estimate(50, 100s);
  ASSERT_TRUE(run("queue"));
  const auto first = lengths;
  ASSERT_TRUE(run("auto"));
  EXPECT_EQ(lengths, first);
  ASSERT_TRUE(run("queue", 2));
  EXPECT_NE(lengths, first);
}

TEST_F(Rehearsing, HasInitialWorkersUpAtTimeZero) {
  record({100s, 100s, 100s});
  pool.initial = 2;
  ASSERT_TRUE(run("fixed:3"));
  EXPECT_THAT(boots, ElementsAre(0s, 0s, 60s));
}

TEST_F(Rehearsing, SpreadsBoots) {
  estimate(200, 1h);
  pool.behaviour.boot_spread = 20s;
  ASSERT_TRUE(run("queue"));
  EXPECT_THAT(boots, Each(AllOf(Ge(40s), Le(80s))));
  EXPECT_GT(std::ranges::max(boots) - std::ranges::min(boots), 35s);
}

TEST_F(Rehearsing, DoesNotBillAQueueWaitThatIsFree) {
  record({100s});
  pool.behaviour.queue_wait = 20min;
  pool.billing.from = Billing::From::kStart;
  const JobStatus status = run("fixed:1").value();
  EXPECT_GT(status.elapsed, 160s);
  EXPECT_EQ(status.bill.worker_time, 100s);
}

TEST_F(Rehearsing, CountsSpeedAndTransfers) {
  record({100s});
  workload.steps[0].input_sizes = {30 * kMiB};
  workload.steps[0].output_sizes = {10 * kMiB};
  pool.types[0].speed_thousandths = 2000;
  EXPECT_EQ(run("queue").value().elapsed, 60s + 50s);
  pool.behaviour.bandwidth = 10 * kMiB;
  EXPECT_EQ(run("queue").value().elapsed, 60s + 50s + 4s);
}

TEST_F(Rehearsing, GetsNoMoreMachinesThanThereAre) {
  record(std::vector<Duration>(6, 1h));
  pool.behaviour.capacity = 2;
  EXPECT_EQ(run("queue").value().elapsed, 60s + 3h);
  EXPECT_EQ(boots.size(), 2);
}

TEST_F(Rehearsing, EndsMachinesAtTheirWalltime) {
  estimate(30, 10min);
  pool.walltime = 1h;
  EXPECT_EQ(run("fixed:1").value().state, JobState::kDone);
  EXPECT_GE(lives.size(), 5);
  EXPECT_THAT(lives, Each(Le(1h)));
}

TEST_F(Rehearsing, FinishesOnMachinesThatAreTakenBack) {
  estimate(300, 1min);
  pool.behaviour.reclaim_after = 30min;
  for (const Duration notice : {0min, 2min}) {
    pool.behaviour.reclaim_notice = notice;
    EXPECT_EQ(run("fixed:2").value().tasks(), (TaskCounts{.done = 300}));
    EXPECT_GE(lives.size(), 5);
  }
}

TEST_F(Rehearsing, SaysWhyAJobCanNeverEnd) {
  record({1min});
  pool.behaviour.capacity = 0;
  for (const char* policy : {"auto", "queue", "fixed:2"}) {
    const auto result = run(policy);
    ASSERT_FALSE(result) << policy;
    EXPECT_THAT(result.error().cause,
                AllOf(HasSubstr("never end"), HasSubstr("cloud"), HasSubstr("capacity")));
  }
}

TEST_F(Rehearsing, DoesNotGoOnForEverWithATaskThatOutlastsEveryWorker) {
  record({2h});
  pool.walltime = 1h;
  const auto result = run("queue");
  EXPECT_TRUE(!result || result->state == JobState::kFailed);
}

TEST_F(Rehearsing, WaitsForATaskThatArrivesAfterMonths) {
  record({1min, 1min});
  workload.job.graph = std::make_shared<const TaskGraph>(
      std::vector<std::size_t>{2}, std::vector<TaskGraph::Edge>{}, std::vector<Duration>{0s, 2400h});
  EXPECT_EQ(run("queue").value().elapsed, 2400h + 60s + 1min);
}

TEST(Random, DrawsExponentialWaits) {
  Random random(1, Random::Stream::kMachine);
  Duration sum{};
  int long_ones = 0;
  for (int draw = 0; draw < 20'000; ++draw) {
    const Duration wait = random.exponential(100s);
    sum += wait;
    long_ones += wait > 200s ? 1 : 0;
  }
  EXPECT_NEAR(seconds(sum) / 20'000, 100, 2);
  EXPECT_NEAR(long_ones / 20'000.0, 0.135, 0.01);
}

}  // namespace
}  // namespace limber::sim
