// `limber simulate`.

#include "harness.hpp"

namespace limber::testing {
namespace {

class Simulate : public Live {
 protected:
  Simulate() {
    write_cloud("");
    write("job.yaml", "steps: {dock: {run: note x, each: {range: 1-20}, estimate: 5m}}");
    write("diamond.json", R"({"name": "diamond", "workflow": {
      "specification": {"tasks": [
        {"id": "a", "name": "split"}, {"id": "b", "name": "map", "parents": ["a"]},
        {"id": "c", "name": "map", "parents": ["a"]}, {"id": "d", "name": "join", "parents": ["b", "c"]}]},
      "execution": {"tasks": [
        {"id": "a", "runtimeInSeconds": 10}, {"id": "b", "runtimeInSeconds": 100},
        {"id": "c", "runtimeInSeconds": 50}, {"id": "d", "runtimeInSeconds": 0}]}}})");
  }

  /// At this price, cost equals billed seconds.
  void write_cloud(const std::string& keys) const {
    write("limber.site.yaml",
          "pools: {cloud: {provider: simulated, cpus: 2, price: 3600, boot: 60s, " + keys + "}}");
  }

  void expect_refusal(const std::string& arguments, const std::string& pattern) {
    const Ran ran = limber(arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_THAT(ran.err, ContainsRegex(pattern)) << arguments;
    EXPECT_THAT(ran.out, IsEmpty()) << arguments;
  }
};

TEST_F(Simulate, ReplaysARecord) {
  const Json summary =
      succeed("simulate diamond.json --policy fixed:1 --deadline 3m --trace trace --json").json();
  EXPECT_EQ(tally(summary), "done: 4 done");
  EXPECT_NEAR(summary.at("seconds"), 170, 0.1);
  EXPECT_NEAR(summary.at("cost"), 170, 1);
  EXPECT_EQ(summary.at("deadline_met"), true);
  EXPECT_EQ(summary.at("deadline_seconds"), 180);
  EXPECT_THAT(column(trace("task_finished"), "task"), ElementsAre("a", "c", "b", "d"));
  EXPECT_THAT(column(trace("task_finished"), "step"), ElementsAre("split", "map", "map", "join"));
}

TEST_F(Simulate, ReportsAMissedDeadlineWithoutFailing) {
  EXPECT_EQ(succeed("simulate diamond.json --deadline 2m --json").json().at("deadline_met"), false);
}

TEST_F(Simulate, ExitsWithOneWhenTheBudgetStopsTheJob) {
  const Ran ran = limber("simulate job.yaml --budget 1000 --json");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.json().at("state"), "over_budget");
  EXPECT_LE(ran.json().at("cost"), 1000);
}

TEST_F(Simulate, StartsNoJobOfALogBeforeItArrives) {
  write("log.swf",
        "; Version: 2.2\n"
        "1    0 -1 10 1 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
        "2  500 -1 -1 1 -1 -1 -1 -1 -1 5 1 1 -1 -1 -1 -1 -1\n"
        "3 1000 -1 20 2 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n");
  const Ran ran = succeed("simulate log.swf --policy queue --trace trace --json");
  EXPECT_THAT(ran.err, HasSubstr("left out 1 job with no run time"));
  EXPECT_THAT(column(trace("task_started"), "task"), ElementsAre("1", "3"));
  EXPECT_NEAR(trace("task_started").back().at("t"), 1060, 0.1);
}

TEST_F(Simulate, ComparesPoliciesAndTracesOnlyTheFirst) {
  const Json summary =
      succeed("simulate job.yaml --policy fixed:1 --compare queue,fixed:3 --trace trace --json").json();
  EXPECT_THAT(column(summary.at("compared"), "policy"), ElementsAre("queue", "fixed:3"));
  EXPECT_EQ(summary.at("compared").at(1), succeed("simulate job.yaml --policy fixed:3 --json").json());
  EXPECT_EQ(trace("worker_requested").size(), 1);
  EXPECT_THAT(succeed("simulate diamond.json --policy fixed:1 --compare fixed:2 --deadline 1h").out,
              AllOf(HasSubstr("diamond, simulated: 4 tasks, deadline 1h"),
                    ContainsRegex("fixed:1 +done +4 +2m50s .* met\n"), ContainsRegex("fixed:2 +done")));
}

TEST_F(Simulate, SaysThatAFixedSizeIsMoreThanThePoolsAllow) {
  write_cloud("max: 2");
  EXPECT_THAT(lines_of(succeed("simulate diamond.json --policy fixed:2 --compare fixed:3").err),
              ElementsAre(HasSubstr("fixed:3, but the pools allow only 2 workers")));
}

TEST_F(Simulate, TakesTheOptionsOfRun) {
  EXPECT_NEAR(succeed("simulate diamond.json --policy fixed:1 -j 1 --json").json().at("seconds"), 220, 0.1);
  const Ran ran = limber("simulate diamond.json --timeout 60s --retries 1 --trace trace --json");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(tally(ran.json()), "failed: 2 done, 1 failed, 1 skipped");
  EXPECT_EQ(std::ranges::count(column(trace("task_started"), "task"), "b"), 2);
}

TEST_F(Simulate, SaysWhyTasksFailedUnderEachPolicy) {
  EXPECT_THAT(lines_of(limber("simulate diamond.json --timeout 60s --policy fixed:1 --compare queue").err),
              ElementsAre(ContainsRegex("under fixed:1, 1 task failed, first b at 2m1.s: timed out"),
                          HasSubstr("under queue, 1 task failed, first b at")));
}

TEST_F(Simulate, PutsNoPriceOnFinishingALog) {
  write("log.swf",
        "1    0 -1  10 1 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
        "2  500 -1 900 1 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
        "3 9000 -1 900 1 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n");
  EXPECT_THAT(limber("simulate log.swf --budget 800").out,
              AllOf(HasSubstr("stopped by its budget"), HasSubstr("`--budget none` shows"),
                    Not(HasSubstr("Finishing"))));
  EXPECT_EQ(tally(succeed("simulate log.swf --budget none --json").json()), "done: 3 done");
}

TEST_F(Simulate, BelievesAnEarlierRunOverAnEstimateThatNoWalltimeHolds) {
  succeed("simulate job.yaml --policy queue --trace first.json");
  write("job.yaml", "steps: {dock: {run: note x, each: {range: 1-20}, estimate: 5h}}");
  write_cloud("walltime: 1h");
  expect_refusal("simulate job.yaml", "can never run: it takes 5h");
  EXPECT_EQ(tally(succeed("simulate job.yaml --earlier first.json --json").json()), "done: 20 done");
}

TEST_F(Simulate, GivesTheSameBytesForTheSameSeed) {
  write_cloud("boot_spread: 20s, reclaim_after: 1h");
  const auto bytes = [&](const std::string& seed) {
    const std::string summary =
        succeed("simulate job.yaml --deadline 30m --trace trace --json --seed " + seed).out;
    return summary + read("trace");
  };
  EXPECT_EQ(bytes("7"), bytes("7"));
  EXPECT_NE(bytes("7"), bytes("8"));
}

TEST_F(Simulate, RunsNothingAndKeepsNothing) {
  succeed("simulate job.yaml");
  EXPECT_THAT(started(), IsEmpty());
  EXPECT_FALSE(exists("../state"));
}

TEST_F(Simulate, TakesDurationsAndCountsFromHistoryOrATrace) {
  write("local.yaml", "pools: {here: {provider: local}}");
  write("job.yaml",
        "steps: {list: {run: seq 3 >items}, use: {after: list, each: {lines: items}, run: 'true'}}");
  expect_refusal("simulate job.yaml", R"(job.yaml:1:9: nothing says how long step "list" takes)");
  succeed("run job.yaml --site local.yaml --trace first.jsonl");
  write("items", "1\n2\n3\n4\n5\n");
  EXPECT_EQ(tally(succeed("simulate job.yaml --json").json()), "done: 6 done");

  std::filesystem::remove(path("items"));
  const std::string history = read("../state/history.db");
  for (const char* source : {"", "--state elsewhere --earlier first.jsonl"}) {
    const Ran ran = succeed(std::string("simulate job.yaml --json ") + source);
    EXPECT_EQ(tally(ran.json()), "done: 4 done");
    EXPECT_THAT(ran.err, HasSubstr("step use is taken to have 3 tasks"));
  }
  EXPECT_THAT(history, Not(IsEmpty()));
  EXPECT_EQ(read("../state/history.db"), history);
}

TEST_F(Simulate, RehearsesAProviderThatRunRefuses) {
  expect_refusal("run job.yaml", "a simulated pool cannot run tasks");
  write("limber.site.yaml", "pools: {cluster: {provider: slurm, cpus: 2, price: 3600, boot: 60s}}");
  EXPECT_NEAR(succeed("simulate diamond.json --policy fixed:1 --json").json().at("cost"), 110, 1);
}

TEST_F(Simulate, RefusesATaskThatCanNeverRun) {
  write("wide.swf", "\n7 0 -1 10 64 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n");
  expect_refusal("simulate wide.swf", R"(wide.swf:2: task "7" can never run: it needs 64 cpus, .* has 2)");
  write_cloud("walltime: 90s");
  expect_refusal("simulate diamond.json", R"(diamond.json:3:39: task "b" can never run: it takes 1m40s)");
  write_cloud("max: 0");
  expect_refusal("simulate job.yaml", R"(step "dock" can never run: .*`max`)");
}

TEST_F(Simulate, RefusesBadInputAndLeavesTheTraceAlone) {
  write("trace", "kept");
  write("later.yaml",
        "steps: {a: {run: x, estimate: 1}, b: {after: a, each: {glob: '*.out'}, run: x, estimate: 1}}");
  for (const auto& [arguments, pattern] : std::vector<std::pair<std::string, std::string>>{
           {"missing.json", "cannot read \"missing.json\""},
           {"later.yaml", R"(later.yaml:1:.*step "b" cannot be counted)"},
           {"job.yaml --earlier diamond.json", "diamond.json: this earlier run shares no step"},
           {"job.yaml --deadline '2001-01-01 12:00'", "in the past"},
           {"job.yaml --compare queue,fxed:2", "--compare: .*fxed"},
           {"job.yaml --seed x", "--seed: "}}) {
    expect_refusal("simulate --json --trace trace " + arguments, pattern);
  }
  EXPECT_EQ(read("trace"), "kept");
  expect_refusal("simulate diamond.json --trace ./diamond.json", "one of the job's inputs");
}

TEST_F(Simulate, NamesARecordOrLogThatIsTakenForAJobFile) {
  write("log.txt", "; Version: 2.2\n1 0 -1 10 1 -1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n");
  write("record", R"({"schemaVersion": "1.5", "workflow": {"specification": {}}})");
  expect_refusal("simulate log.txt", "log.txt:1: this begins like a batch log.*ends in .swf");
  expect_refusal("simulate record", "this is a WfFormat record.*ends in .json");
}

TEST_F(Simulate, FailsWhenTheTraceCannotBeWritten) {
  const Ran ran = limber("simulate diamond.json --trace /dev/full");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("cannot write /dev/full"));
}

}  // namespace
}  // namespace limber::testing
