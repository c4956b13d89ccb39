// What is learned of a step's durations, and from what.

#include "estimate/step_times.hpp"

#include <gtest/gtest.h>

#include "estimate/log_normal.hpp"

namespace limber::estimate {
namespace {

Listing listing_of(std::int64_t first, std::uint32_t count, std::vector<Bytes> input_sizes = {}) {
  Listing listing;
  listing.items = std::make_shared<const Items>(Items{.sources = {Range{.first = first, .count = count}}});
  listing.input_sizes = std::move(input_sizes);
  return listing;
}

StepTimes listed(std::optional<Duration> estimate, const Listing& listing, StepExperience earlier = {}) {
  StepTimes times(estimate, std::move(earlier));
  times.on_listed(listing);
  return times;
}

Belief belief_of(const StepTimes& times, std::vector<Age> running = {}) {
  return times.belief(std::move(running), 1).value();
}

double expected_seconds(const StepTimes& times, Position position) {
  return seconds(times.expected(position).value());
}

TEST(StepTimes, InventsNothingBeforeATaskHasEnded) {
  const StepTimes times = listed(std::nullopt, listing_of(1, 10));
  EXPECT_FALSE(times.typical());
  EXPECT_FALSE(times.expected(0));
  EXPECT_FALSE(times.belief({{.seconds = 500}}, 1));
}

TEST(StepTimes, GrowsSurerWithEachTask) {
  StepTimes times = listed(std::nullopt, listing_of(1, 100));
  times.on_done(0, 10s);
  const double first_doubt = belief_of(times).doubt;
  for (Position position = 1; position < 40; ++position) {
    times.on_done(position, position % 2 == 0 ? 9s : 11s);
  }
  EXPECT_NEAR(belief_of(times).level, 10, 0.1);
  EXPECT_LT(belief_of(times).doubt, first_doubt / 5);
}

TEST(StepTimes, CorrectsAWrongEstimateAfterTwoTasks) {
  for (const Duration estimate : {Duration{1s}, Duration{1h}}) {
    StepTimes times = listed(estimate, listing_of(1, 100));
    EXPECT_EQ(times.typical(), estimate);
    times.on_done(0, 58s);
    times.on_done(1, 62s);
    EXPECT_NEAR(belief_of(times).level, 60, 3);
  }
}

TEST(StepTimes, TakesTheAgeOfRunningTasksAsEvidence) {
  const StepTimes times = listed(10s, listing_of(1, 100));
  EXPECT_NEAR(belief_of(times, std::vector<Age>(8, {.seconds = 2})).level, 10, 0.01);
  EXPECT_GT(belief_of(times, std::vector<Age>(8, {.seconds = 100})).level, 100);
}

TEST(StepTimes, KnowsThatTheFirstTasksToEndAreTheShortOnes) {
  StepTimes times = listed(std::nullopt, listing_of(1, 100));
  times.on_done(0, 10s);
  EXPECT_GT(belief_of(times, std::vector<Age>(30, {.seconds = 10})).level, 14);
}

TEST(StepTimes, IsNotMisledByOneStuckTask) {
  StepTimes times = listed(std::nullopt, listing_of(1, 2000));
  for (Position position = 0; position < 1000; ++position) {
    times.on_done(position, 10s);
  }
  EXPECT_LT(belief_of(times, {{.seconds = 600}}).level, 12);
}

TEST(StepTimes, FollowsItemsThatGrowAlongTheList) {
  StepTimes times = listed(std::nullopt, listing_of(1, 1000));
  for (Position position = 0; position < 500; ++position) {
    times.on_done(position, 1s * (position + 1));
  }
  EXPECT_GT(belief_of(times).level, 400);
}

TEST(StepTimes, LearnsFromInputSizesOnlyWhereTheyMatter) {
  const Listing listing = listing_of(1, 7, {100, 200, 300, 400, 500, 600, 6000});
  StepTimes by_size = listed(std::nullopt, listing);
  StepTimes by_chance = listed(std::nullopt, listing);
  for (Position position = 0; position < 6; ++position) {
    by_size.on_done(position, 10s * (position + 1));
    by_chance.on_done(position, position % 2 == 0 ? 30s : 40s);
  }
  EXPECT_NEAR(expected_seconds(by_size, 6), 600, 1);
  EXPECT_NEAR(expected_seconds(by_chance, 6), 35, 1);
}

TEST(StepTimes, FindsEachItemsEarlierTimeWhereverItIsListedNow) {
  StepTimes first = listed(std::nullopt, listing_of(1, 10));
  for (Position position = 0; position < 10; ++position) {
    first.on_done(position, 10s * (position + 1));
  }
  const StepTimes second = listed(1h, listing_of(3, 9), first.experience());
  EXPECT_EQ(second.earlier_tasks(), 10);
  EXPECT_NEAR(expected_seconds(second, 0), 30, 2);
  EXPECT_NEAR(expected_seconds(second, 7), 100, 3);
  EXPECT_NEAR(expected_seconds(second, 8), 55, 0.01) << "a new item takes the mean";
}

TEST(StepTimes, TakesSmallDifferencesInTheEarlierRunForChance) {
  StepTimes first = listed(std::nullopt, listing_of(1, 100));
  for (Position position = 0; position < 100; ++position) {
    first.on_done(position, position % 2 == 0 ? 95s : 105s);
  }
  const StepTimes second = listed(std::nullopt, listing_of(1, 100), first.experience());
  EXPECT_NEAR(expected_seconds(second, 1), 100, 2);
  EXPECT_GT(expected_seconds(second, 1), expected_seconds(second, 0));
}

TEST(StepTimes, ExpectsMoreOfATaskThanItRanBeforeItWasCutOff) {
  StepTimes times = listed(10s, listing_of(1, 2));
  times.on_cut_off(0, 1h);
  EXPECT_GT(times.expected(0), 1h);
  EXPECT_EQ(times.expected(1), 10s);
}

TEST(StepTimes, KeepsAnEvenAndBoundedSampleOfALargeStep) {
  constexpr Position kTasks = 23'456;
  StepTimes times = listed(std::nullopt, listing_of(1, kTasks));
  for (Position position = 0; position < kTasks; ++position) {
    times.on_done(position, 1s * (position + 1));
  }
  const StepExperience kept = times.experience();
  EXPECT_EQ(kept.tasks, kTasks);
  EXPECT_LE(kept.timings.size(), StepExperience::kMostTimings);
  EXPECT_NEAR(seconds(StepTimes(std::nullopt, kept).typical().value()), kTasks / 2.0, kTasks / 100.0);
}

TEST(StepTimes, TakesTasksOfNoLength) {
  StepTimes times = listed(0s, listing_of(1, 3));
  times.on_done(0, 0s);
  EXPECT_NEAR(belief_of(times, {{.seconds = 0}}).level, kShortestSeconds, kShortestSeconds);
}

TEST(LogNormal, QuantilesInvertShares) {
  for (const double share : {0.01, 0.2, 0.5, 0.9, 0.99}) {
    EXPECT_NEAR(1 - share_above(normal_quantile(share)), share, 0.002);
  }
}

}  // namespace
}  // namespace limber::estimate
