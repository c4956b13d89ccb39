#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "model/quantities.hpp"
#include "trial.hpp"

namespace limber::testing {
namespace {

constexpr const char* kQuickShare = "1-300";

// scripts/faults sets LIMBER_FAULT_SEEDS.
TEST(SeededFaults, BreakNoPromise) {
  const char* asked = std::getenv("LIMBER_FAULT_SEEDS");
  const Result<Range> seeds = parse_range(asked != nullptr ? asked : kQuickShare);
  ASSERT_TRUE(seeds) << to_text(seeds.error());
  int violations = 0;
  for (std::uint32_t index = 0; index < seeds->count; ++index) {
    const std::int64_t seed = seeds->first + index * seeds->stride;
    const TrialResult result = run_trial(seed);
    if (seeds->count == 1) {
      std::cout << result.story;
    }
    if (result.violation) {
      ++violations;
      std::cout << "seed " << seed << " breaks \"" << result.violation->promise
                << "\": " << result.violation->what << "\n  replay: scripts/faults " << seed << std::endl;
    }
  }
  std::cout << count_text(seeds->count, "seed") << ", " << count_text(violations, "violation") << "\n";
  EXPECT_EQ(violations, 0);
}

TEST(SeededFaults, GiveTheSameRunForTheSameSeed) {
  EXPECT_EQ(run_trial(7).story, run_trial(7).story);
  EXPECT_NE(run_trial(7).story, run_trial(8).story);
}

TEST(SeededFaults, ReachRestartsLostWorkersAndBudgets) {
  TrialResult sum;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    const TrialResult result = run_trial(seed);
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
