// Each key of a job file, doing its job.

#include "harness.hpp"

namespace limber::testing {
namespace {

class JobFile : public Live {
 protected:
  Ran run(std::string_view job, const std::string& options = "") { return start_job(job, options).wait(); }

  Process& start_job(std::string_view job, const std::string& options = "") {
    write("job.yaml", job);
    return start("run job.yaml " + options);
  }
};

TEST_F(JobFile, AfterWaitsForTheWholeStepAndAfterEachForOneTask) {
  Process& job = start_job(R"(
name: ordered
steps:
  last: {after: [first], run: note last}
  first: {each: [a, b], run: "hold {}"}
  next: {after_each: first, run: "note next-{}"}
)",
                           "-j 4 --json");
  await_started(2);
  release("b");
  await_tally("running: 2 done, 1 running, 2 waiting");
  EXPECT_THAT(ended(), ElementsAre("b", "next-b"));
  release("a");
  const Json summary = job.wait().json();
  EXPECT_EQ(tally(summary), "done: 5 done");
  EXPECT_EQ(summary.at("name"), "ordered");
}

TEST_F(JobFile, EachTakesEveryKindOfItems) {
  write("in/b.txt", "");
  write("in/a b.txt", "");
  write("in/c.other", "");
  write("list", "x\n\ny\n");
  write("table.csv", "name,dose\n\"Smith, J\",007\nLee,2\n");
  const Ran ran = run(R"(
steps:
  list: {each: [007, 1.50, yes], run: [echo, "{}", "{#}"]}
  glob: {each: {glob: "in/*.txt"}, run: "echo {/.}"}
  lines: {each: {lines: list}, run: "echo {}"}
  range: {each: {range: 9-10}, run: "echo {}"}
  csv: {each: {csv: table.csv}, run: "echo {item.dose} {item.name}"}
)",
                      "-k");
  EXPECT_EQ(ran.out, "007 1\n1.50 2\nyes 3\na b\nb\nx\ny\n9\n10\n007 Smith, J\n2 Lee\n") << ran.err;
}

TEST_F(JobFile, FilesFromWindowsGiveWhatCleanOnesGive) {
  const std::string mark = "\xEF\xBB\xBF";
  write("list", mark + "x\r\n\r\ny\r\n");
  write("table.csv", mark + "name;dose\r\n\r\nSmith;1,5\r\n;\r\nLee;2\r\n");
  const Ran ran =
      run(mark +
              "steps:\r\n"
              "  lines:\r\n    each: {lines: list}\r\n    run: |\r\n      echo \"<{}>\"\r\n"
              "  csv:\r\n    each: {csv: table.csv}\r\n    run: echo {item.name}={item.dose}.\r\n",
          "-k");
  EXPECT_EQ(ran.out, "<x>\n<y>\nSmith=1,5.\nLee=2.\n") << ran.err;
}

TEST_F(JobFile, ItemsAreReadWhenTheirStepIsReached) {
  const Ran ran = run(R"(
steps:
  make: {run: "touch 1.part 2.part; echo z > list"}
  glob: {after: [make], each: {glob: "*.part"}, run: "echo {}"}
  same: {after_each: glob, run: "echo {.}"}
  lines: {after: [make], each: {lines: list}, run: "echo {}"}
)",
                      "-k");
  EXPECT_EQ(ran.out, "1.part\n2.part\n1\n2\nz\n") << ran.err;
}

TEST_F(JobFile, ALateGlobThatMatchesNothingFailsItsStep) {
  const Ran ran = run(R"(steps:
  make: {run: note make}
  use: {after: [make], each: {glob: "*.part"}, run: "note {}"}
  sum: {after: [use], run: note sum}
  other: {after: [make], run: note other}
)",
                      "--json");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(tally(ran.json()), "failed: 2 done, 1 failed, 1 skipped");
  EXPECT_THAT(ran.err, ContainsRegex("job.yaml:3:.*\\*\\.part"));
  EXPECT_THAT(succeed("status").out, HasSubstr("*.part"));

  write("1.part", "");
  EXPECT_EQ(tally(succeed("resume --failed --json").json()), "done: 4 done");
  EXPECT_THAT(started(), ElementsAre("make", "other", "1.part", "sum"));
}

TEST_F(JobFile, AFailureSkipsWhatDependsOnItAndTheRestGoesOn) {
  const Ran ran = run(R"(
steps:
  first: {each: [good, bad], run: "test {} = good"}
  next: {after_each: first, run: "note {}"}
  last: {after: [first], run: note last}
  apart: {run: note apart}
)",
                      "--json");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(tally(ran.json()), "failed: 3 done, 1 failed, 2 skipped");
  EXPECT_THAT(started(), UnorderedElementsAre("good", "apart"));
}

TEST_F(JobFile, AllowedFailuresLetLaterStepsRunAndStillExitOne) {
  const Ran ran = run(R"(
steps:
  within: {each: {range: 1-10}, run: "test {} -gt 2", allow_failures: 20%}
  beyond: {each: {range: 1-10}, run: "test {} -gt 3", allow_failures: 2}
  runs: {after: [within], run: note runs}
  skipped: {after: [beyond], run: note skipped}
)");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(started(), ElementsAre("runs"));
}

TEST_F(JobFile, TasksSeeTheirEnvironment) {
  write("job.yaml", R"(
steps:
  dock:
    each: [x, y z]
    cpus: 3
    estimate: 1s
    labels: {consent: true}
    env: {SET: "007", BOTH: file}
    run: echo $LIMBER_JOB $LIMBER_STEP $LIMBER_TASK $LIMBER_ITEM $LIMBER_ATTEMPT $LIMBER_CPUS $SET $BOTH $MINE
)");
  const Ran ran = shell("BOTH=user MINE=user limber run job.yaml -k -j 4");
  EXPECT_EQ(ran.out, "1 dock dock[1] x 1 3 007 file user\n1 dock dock[2] y z 1 3 007 file user\n") << ran.err;
}

TEST_F(JobFile, CpusMemoryAndMaxParallelEachLimitWhatRunsAtOnce) {
  write_pool("cpus: 6, memory: 1G, max: 1");
  const auto expect_two_at_once = [&](const std::string& key, const std::string& value) {
    const std::size_t before = started().size();
    Process& job =
        start_job("steps: {a: {each: {range: 1-5}, run: hold " + key + ", " + key + ": " + value + "}}");
    await_started(before + 2);
    await_tally("running: 2 running, 3 waiting");
    release(key);
    EXPECT_EQ(job.wait().status, 0);
    EXPECT_EQ(most_at_once(), 2) << key;
  };
  expect_two_at_once("cpus", "3");
  expect_two_at_once("memory", "400M");
  expect_two_at_once("max_parallel", "2");
}

TEST_F(JobFile, RetriesRunAFailedTaskAgain) {
  const Ran ran = run(R"(
steps:
  flaky: {each: [3, 4], retries: 2, run: "note {}; echo {} try $LIMBER_ATTEMPT; test $LIMBER_ATTEMPT = {}"}
)",
                      "-k");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.out, "3 try 3\n4 try 3\n");
  EXPECT_THAT(sorted(started()), ElementsAre("3", "3", "3", "4", "4", "4"));
  EXPECT_EQ(tally(status()), "failed: 1 done, 1 failed");
}

TEST_F(JobFile, ATimeoutEndsTheWholeProcessGroup) {
  Process& job = start_job(R"(
steps:
  slow: {timeout: 0.5s, run: "(trap '' TERM; sleep 600) & sleep 600 | cat"}
  other: {run: hold other}
)",
                           "-j 2");
  job.await_message("slow[1] failed: timed out");
  await("the task's processes to go, while their worker lives",
        [&] { return processes("sh").empty() && processes("cat").empty(); });
  release();
  EXPECT_EQ(job.wait().status, 1);
}

TEST_F(JobFile, OptionsOverrideTheFile) {
  const Ran ran = run(R"(
steps:
  fails: {retries: 5, run: "note fails; false"}
  slow: {timeout: 1h, run: sleep 600}
)",
                      "--retries 1 --timeout 1s -j 2");
  EXPECT_THAT(ran.err, HasSubstr("slow[1] failed: timed out"));
  EXPECT_THAT(started(), ElementsAre("fails", "fails"));
}

TEST_F(JobFile, AWrapperGoesBeforeTheCommand) {
  const Ran ran = run(R"(
steps:
  shell: {wrapper: [env, "WRAPPED={}"], each: [a b], run: "echo $WRAPPED | tr a A"}
  direct: {wrapper: [echo, before], run: [some, words]}
)",
                      "-k");
  EXPECT_EQ(ran.out, "A b\nbefore some words\n") << ran.err;
}

TEST_F(JobFile, PathsAreRelativeToTheJobFile) {
  write("project/in/a.txt", "data\n");
  write("project/job.yaml", R"(
steps:
  copy:
    each: {glob: "in/*.txt"}
    run: cat {} > out/deep/{/.}.copy; echo said; echo moaned >&2
    inputs: ["{}"]
    outputs: ["out/deep/{/.}.copy"]
    stdout: "logs/{/.}.out"
    stderr: "logs/{/.}.err"
  moved: {workdir: in, run: [pwd]}
)");
  const Ran ran = succeed("run project/job.yaml -q");
  EXPECT_EQ(ran.out, path("project/in").string() + "\n");
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(read("project/out/deep/a.copy"), "data\n");
  EXPECT_EQ(read("project/logs/a.out"), "said\n");
  EXPECT_EQ(read("project/logs/a.err"), "moaned\n");
}

TEST_F(JobFile, AMissingInputOrOutputFailsTheTask) {
  const Ran ran = run(R"(
steps:
  needs: {inputs: [absent.txt], run: note needs}
  owes: {outputs: [owed.txt], run: "true"}
)",
                      "--json");
  EXPECT_EQ(tally(ran.json()), "failed: 2 failed");
  EXPECT_THAT(ran.err, AllOf(ContainsRegex("needs\\[1\\] failed: [^\n]*absent.txt"),
                             ContainsRegex("owes\\[1\\] failed: [^\n]*owed.txt")));
  EXPECT_THAT(started(), IsEmpty());
}

// `tail` keeps the whole of a line that has not ended.
TEST_F(JobFile, OnlyTheTaskThatOutgrowsItsMemoryIsStoppedAndItRerunsWithMore) {
  write_pool("cpus: 3, memory: 200M, max: 1");
  Process& job = start_job(R"(
steps:
  eat:
    each: [40, 41, 150]
    memory: 60M
    run: (head -c {}M /dev/zero; hold {}) | tail -n 1 > /dev/null
)",
                           "--json --trace trace");
  job.await_message("eat[3] (150) runs again with 120M: ran out of memory");
  release();
  EXPECT_EQ(tally(job.wait().json()), "done: 3 done");
  EXPECT_THAT(sorted(column(trace("task_started"), "task")),
              ElementsAre("eat[1]", "eat[2]", "eat[3]", "eat[3]"));
}

TEST_F(JobFile, ATaskThatOutgrowsTheLargestWorkerFails) {
  write_pool("cpus: 1, memory: 50M");
  const Ran ran = run("steps: {eat: {run: '(head -c 100M /dev/zero; hold eat) | tail -n 1'}}");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("eat[1] failed: ran out of memory"));
}

}  // namespace
}  // namespace limber::testing
