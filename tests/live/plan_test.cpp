// `limber plan`.

#include "harness.hpp"

namespace limber::testing {
namespace {

class Plan : public Live {
 protected:
  Plan() {
    write("limber.site.yaml", "pools: {cloud: {provider: ec2, cpus: 2, price: 1, boot: 2m, max: 32}}");
    write("job.yaml", R"(
steps:
  prepare: {run: note x, estimate: 5m}
  dock: {after: prepare, each: {range: 1-200}, run: note x, estimate: 3m}
  rank: {after: dock, run: note x, estimate: 1m}
)");
  }

  Json plan(const std::string& arguments) { return succeed("plan --json " + arguments).json(); }
};

TEST_F(Plan, ShowsTimeAgainstCostAndTouchesNothing) {
  const Json planned = plan("job.yaml --deadline 2h");
  EXPECT_EQ(planned.at("fits"), true);
  EXPECT_LE(planned.at("seconds"), 7200);
  EXPECT_GE(planned.at("deadline_chance"), 0.9);
  const Json& options = planned.at("options");
  EXPECT_GT(options.front().at("seconds"), options.back().at("seconds"));
  EXPECT_LT(options.front().at("cost"), options.back().at("cost"));
  EXPECT_EQ(planned.at("changes").at(0).at("pool"), "cloud");

  const std::string text = succeed("plan job.yaml --deadline 2h").out;
  EXPECT_THAT(text, AllOf(HasSubstr("chance of meeting the deadline of 2h"),
                          ContainsRegex("workers +time .* cost"), ContainsRegex("\\|.*\\*"),
                          HasSubstr(": is the deadline"), ContainsRegex("from +cloud\n +0s +[1-9]")));
  EXPECT_LE(lines_of(text).size(), 50);
  EXPECT_THAT(started(), IsEmpty());
  EXPECT_FALSE(exists("../state"));
}

TEST_F(Plan, ForeseesWhatASimulationFinds) {
  const double planned = plan("job.yaml --deadline 2h").at("cost");
  EXPECT_NEAR(succeed("simulate job.yaml --deadline 2h --json").json().at("cost"), planned, planned * 0.3);
}

TEST_F(Plan, SaysFirstThatADeadlineIsImpossible) {
  const Json planned = plan("job.yaml --deadline 5m");
  EXPECT_EQ(planned.at("deadline_possible"), false);
  EXPECT_EQ(planned.at("fits"), false);
  EXPECT_GT(planned.at("earliest").at("seconds"), 11 * 60);
  EXPECT_THAT(column(planned.at("earliest").at("chain"), "step"), ElementsAre("prepare", "dock", "rank"));
  EXPECT_THAT(
      succeed("plan job.yaml --deadline 5m").out,
      ContainsRegex(
          "^The deadline of 5m cannot be met. The earliest possible is .*boots.*prepare.*dock.*rank"));
}

TEST_F(Plan, CallsNoDeadlineImpossibleThatHasAFairChance) {
  const int usual = plan("job.yaml --deadline 5m").at("seconds");
  const Json planned = plan("job.yaml --deadline " + std::to_string(usual * 97 / 100));
  EXPECT_GE(planned.at("deadline_chance"), 0.1);
  EXPECT_EQ(planned.at("deadline_possible"), true);
}

TEST_F(Plan, SaysWhatBudgetIsNeeded) {
  const Json planned = plan("job.yaml --budget 1");
  EXPECT_EQ(planned.at("fits"), false);
  // Ten hours of work, two tasks at a time on a worker.
  EXPECT_GE(planned.at("budget_to_finish"), 5);
  const Lines lines = lines_of(succeed("plan job.yaml --budget 1").out);
  EXPECT_THAT(lines.at(0), ContainsRegex("^The budget of 1.00 is too small: .* costs about [56]\\."));
  constexpr std::string_view kLead = "A budget of ";
  ASSERT_TRUE(lines.at(1).starts_with(kLead)) << lines.at(1);
  const std::string enough = std::to_string(std::stod(lines.at(1).substr(kLead.size())));
  EXPECT_EQ(plan("job.yaml --budget " + enough).at("fits"), true);
  EXPECT_EQ(succeed("simulate job.yaml --json --budget " + enough).json().at("state"), "done");
}

TEST_F(Plan, ShowsWhenThePoolGrows) {
  write("job.yaml", R"(
steps:
  prepare: {run: note x, estimate: 20m}
  dock: {after: prepare, each: {range: 1-640}, run: note x, estimate: 3m}
)");
  EXPECT_THAT(succeed("plan job.yaml --deadline 10m").out,
              ContainsRegex("from +cloud\n +0s +1\n +[12][0-9]m[0-9s]* +32\n"));
}

TEST_F(Plan, HoldsToTheMostTasksAtOnce) {
  // Ten hours of work.
  EXPECT_GE(plan("job.yaml -j 2").at("earliest").at("seconds"), 4.5 * 3600);
}

TEST_F(Plan, InventsNoNumber) {
  write("job.yaml", "steps: {a: {run: x}, b: {after: a, each: {glob: '*.out'}, run: x, estimate: 1m}}");
  EXPECT_THAT(succeed("plan job.yaml --deadline 1h").out,
              AllOf(HasSubstr("nothing to base a plan on"), HasSubstr("the tasks of step a take"),
                    HasSubstr("estimate"), HasSubstr("The items of step b are not there yet")));
  EXPECT_EQ(
      plan("job.yaml"),
      Json::parse(R"({"name": "job", "known": false, "unknown_steps": ["a", "b"], "unserved_steps": []})"));
}

TEST_F(Plan, KnowsARecordsDurationsOnlyFromAnEarlierRun) {
  write("one.json", R"({"workflow": {"specification": {"tasks": [{"id": "a", "name": "solve"}]},
                                     "execution": {"tasks": [{"id": "a", "runtimeInSeconds": 3600}]}}})");
  EXPECT_THAT(succeed("plan one.json").out, AllOf(HasSubstr("step solve"), HasSubstr("--earlier one.json")));
  EXPECT_NEAR(plan("one.json --earlier one.json").at("seconds"), 3720, 600);
}

}  // namespace
}  // namespace limber::testing
