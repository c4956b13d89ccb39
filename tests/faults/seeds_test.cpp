#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "model/quantities.hpp"
#include "trial.hpp"

namespace limber::testing {
namespace {

constexpr const char* kQuickShare = "1-200";

// scripts/faults sets the two variables.
TEST(SeededFaults, BreakNoPromise) {
  const char* asked = std::getenv("LIMBER_FAULT_SEEDS");
  const Result<Range> seeds = parse_range(asked != nullptr ? asked : kQuickShare);
  ASSERT_TRUE(seeds) << to_text(seeds.error());
  Twist twist;
  if (const char* policy = std::getenv("LIMBER_FAULT_POLICY")) {
    const auto made = policy::make_policy(policy);
    ASSERT_TRUE(made) << to_text(made.error());
    twist.policy = policy;
  }
  EXPECT_EQ(run_trials(*seeds, twist, std::cout), 0);
}

TEST(SeededFaults, ThatOnceFoundABugBreakNone) {
  for (const std::int64_t seed : {5624, 8427}) {
    EXPECT_FALSE(run_trial(seed).violation) << seed;
  }
  for (const std::int64_t seed : {1158, 3015, 3710, 4440, 8835}) {
    EXPECT_FALSE(run_trial(seed, {.policy = "fixed:3"}).violation) << seed;
  }
}

TEST(SeededFaults, GiveTheSameRunForTheSameSeed) {
  EXPECT_EQ(run_trial(7).story, run_trial(7).story);
  EXPECT_NE(run_trial(7).story, run_trial(8).story);
}

TEST(SeededFaults, ReachRestartsLostWorkersAndBudgets) {
  TrialResult sum;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    const TrialResult result = run_trial(seed, {.policy = "queue"});
    sum.restarts += result.restarts;
    sum.workers_lost += result.workers_lost;
    sum.budget_stops += result.budget_stops;
  }
  EXPECT_GT(sum.restarts, 20);
  EXPECT_GT(sum.workers_lost, 20);
  EXPECT_GT(sum.budget_stops, 2);
}

}  // namespace
}  // namespace limber::testing
