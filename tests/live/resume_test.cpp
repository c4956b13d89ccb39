// `limber resume`: after a stop, an edit, a crash, and damage to the journal.

#include <algorithm>
#include <csignal>
#include <set>

#include "harness.hpp"

namespace limber::testing {
namespace {

namespace fs = std::filesystem;
class Resume : public Live {
 protected:
  /// What a successful `resume` ran.
  Lines resume(const std::string& options = "") {
    const auto before = std::ssize(started());
    succeed("resume " + options);
    const Lines all = started();
    return {all.begin() + before, all.end()};
  }

  /// With Ctrl-C, once so many tasks have started. They end, and no later task blocks.
  void interrupt(Process& job, std::size_t tasks) {
    await_started(tasks);
    job.signal(SIGINT);
    job.await_message("starting nothing new");
    release();
    EXPECT_EQ(job.wait().status, 130);
  }

  void write_chain(const std::string& middle) {
    write("job.yaml", "steps:\n  a: {run: note a}\n  b: {after: [a], " + middle +
                          "}\n  c: {after: [b], run: note c}\n  apart: {after: [a], run: note apart}");
  }

  fs::path journal() const { return job_folder() / "journal.db"; }

  /// Finishes a job, damages its journal, and expects `resume` to run just what was lost.
  void expect_recovery_from(const std::function<void(std::string&)>& damage) {
    succeed("run --array 1-1500 -- 'echo {} >> ran'");
    std::string bytes = read(journal());
    damage(bytes);
    write(journal(), bytes);
    write("ran", "");

    const Ran looked = limber("status");
    EXPECT_EQ(looked.status, 2);
    EXPECT_THAT(looked.err, AllOf(HasSubstr("is damaged"), HasSubstr("limber resume")));
    const Ran ran = succeed("resume --json");
    EXPECT_EQ(tally(ran.json()), "done: 1500 done");
    const std::size_t lost = lines_of(read("ran")).size();
    EXPECT_GT(lost, 0);
    EXPECT_LT(lost, 1000);
    EXPECT_THAT(ran.err, AllOf(HasSubstr("and " + std::to_string(lost) + " lost"),
                               HasSubstr(journal().string() + ".damaged")));
    EXPECT_TRUE(read(journal().string() + ".damaged") == bytes);
  }
};

TEST_F(Resume, GoesOnAfterAnInterruptWithTheSameOptions) {
  interrupt(start("run -j 2 -k --trace trace --array 1-6 -- 'hold {}; echo {}'"), 2);
  EXPECT_EQ(succeed("resume --trace trace").out, "3\n4\n5\n6\n");
  EXPECT_EQ(sorted(started()), numbers(1, 6));
  EXPECT_EQ(lines_of(succeed("logs").out), numbers(1, 6));
  EXPECT_EQ(status().at("launches"), 2);
  const std::vector<Json> events = trace();
  EXPECT_THAT(trace("task_finished"), SizeIs(6));
  EXPECT_TRUE(
      std::ranges::is_sorted(events, {}, [](const Json& line) { return line.at("t").get<double>(); }));
}

TEST_F(Resume, OfAJobThatIsDoneDoesNothing) {
  write_pool("cpus: 1, min: 1, initial: 1");
  succeed("run -- note a");
  const Ran ran = succeed("resume --json");
  EXPECT_THAT(ran.err, HasSubstr("nothing was left to run"));
  EXPECT_EQ(ran.json().at("launches"), 1);
  EXPECT_THAT(started(), ElementsAre("a"));
}

TEST_F(Resume, OfARunningJobIsRefused) {
  Process& job = start("run -- hold a");
  await_started(1);
  const Ran ran = limber("resume");
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, HasSubstr("job 1 is still running"));
  release();
  EXPECT_EQ(job.wait().status, 0);
}

TEST_F(Resume, RunsFailedAndSkippedTasksOnlyWhenAsked) {
  write_chain("each: [good, bad], run: 'note {}; test {} = good -o -e mended'");
  EXPECT_EQ(limber("run job.yaml").status, 1);
  write("mended", "");
  EXPECT_EQ(tally(limber("resume --json").json()), "failed: 3 done, 1 failed, 1 skipped");
  EXPECT_THAT(started(), SizeIs(4));
  EXPECT_THAT(resume("--failed"), ElementsAre("bad", "c"));
  EXPECT_EQ(succeed("status --failed").out, "");
}

TEST_F(Resume, RerunsANamedOrChangedStepWithAllThatDependsOnIt) {
  write_chain("run: note b");
  succeed("run job.yaml");
  EXPECT_THAT(resume("--from b"), ElementsAre("b", "c"));
  write_chain("run: note b, retries: 3");
  EXPECT_THAT(resume(), IsEmpty());
  write_chain("run: note changed");
  EXPECT_THAT(resume(), ElementsAre("changed", "c"));

  EXPECT_EQ(limber("resume --from d").status, 2);
  write_chain("rnu: note b");
  EXPECT_EQ(limber("resume").status, 2);
  EXPECT_EQ(tally(status()), "done: 4 done");
}

TEST_F(Resume, MatchesFinishedWorkByItemAndNotByLine) {
  write("list", "a\nb\ntwice\nc\nd\n");
  interrupt(start("run -j 3 --each-line list -- 'hold {}; echo {#} {}'"), 3);
  write("list", "new\ntwice\nd\ntwice\na\n");
  EXPECT_THAT(resume(), UnorderedElementsAre("new", "d", "twice"));
  EXPECT_EQ(tally(status()), "done: 5 done");
  EXPECT_EQ(succeed("logs").out, "1 new\n3 twice\n3 d\n4 twice\n1 a\n");
}

TEST_F(Resume, HasTheItemsThatCameFromStandardInput) {
  write("list", "a\nb\nc\n");
  interrupt(start("run -j 1 --each-line - -- hold < list"), 1);
  EXPECT_THAT(resume(), ElementsAre("b", "c"));
}

TEST_F(Resume, WorksFromAnotherFolder) {
  write("there/list", "a\nb\n");
  write("there/limber.site.yaml", "pools: {there: {provider: local, cpus: 1, max: 1}}");
  interrupt(start_shell("cd there; exec limber run --each-line list -- 'hold {}; touch {}'"), 1);
  EXPECT_THAT(resume("--trace trace"), ElementsAre("b"));
  EXPECT_TRUE(exists("there/b"));
  EXPECT_THAT(column(trace("worker_requested"), "pool"), ElementsAre("there"));
}

TEST_F(Resume, KeepsTheItemsOfAGlobWhoseFilesWereConsumed) {
  write("a.in", "");
  write("b.in", "");
  write("job.yaml", R"(
steps:
  eat: {each: {glob: "*.in"}, run: "hold {}; mv {} {.}.out"}
  next: {after_each: eat, run: "note {.}.out"}
)");
  interrupt(start("run job.yaml -j 2"), 2);
  EXPECT_THAT(resume(), UnorderedElementsAre("a.out", "b.out"));
  EXPECT_EQ(tally(status()), "done: 4 done");
}

class PartlyConsumedGlob : public Resume {
 protected:
  PartlyConsumedGlob() {
    for (const char* name : {"a.in", "b.in", "c.in"}) {
      write(name, "");
    }
    write("job.yaml", R"(
steps:
  eat: {each: {glob: "*.in"}, run: "hold {}; mv {} {.}.out"}
  next: {after_each: eat, run: "note {.}.out"}
)");
  }
};

TEST_F(PartlyConsumedGlob, KeepsWhatWasConsumedAndDropsWhatWasRemoved) {
  interrupt(start("run job.yaml -j 1"), 1);
  std::filesystem::remove(path("c.in"));
  EXPECT_THAT(resume(), UnorderedElementsAre("a.out", "b.in", "b.out"));
  EXPECT_EQ(tally(status()), "done: 4 done");
}

TEST_F(PartlyConsumedGlob, KeepsWhatWasConsumedWhileTheCoordinatorWasDown) {
  Process& job = start("run job.yaml -j 1");
  await_started(1);
  job.crash();
  release();
  await("the file to be consumed", [&] { return exists("a.out"); });
  EXPECT_EQ(tally(succeed("resume --json").json()), "done: 6 done");
}

TEST_F(Resume, AfterACrashRunningTasksGoOnAndNothingIsLaunchedTwice) {
  write_pool("cpus: 1, max: 3");
  Process& job = start("run --array 1-5 -- 'hold {}; echo {}'");
  await_started(3);
  job.crash();
  release("1");
  await("a task to end with no coordinator", [&] { return !ended().empty(); });

  Process& resumed = start("resume --json --trace trace");
  await_tally("running: 1 done, 3 running, 1 waiting");
  release();
  const Json summary = resumed.wait().json();
  EXPECT_EQ(tally(summary), "done: 5 done");
  EXPECT_EQ(summary.at("launches"), 3);
  EXPECT_THAT(trace("worker_adopted"), SizeIs(3));
  EXPECT_EQ(sorted(started()), numbers(1, 5));
  EXPECT_EQ(lines_of(succeed("logs").out), numbers(1, 5));
}

TEST_F(Resume, AfterACrashFailedAlsoRerunsAFailureThatAWorkerHeld) {
  Process& job = start("run -- 'hold 1; test $LIMBER_ATTEMPT = 2'");
  await_started(1);
  job.crash();
  release();
  await("the task to end with no coordinator", [&] { return !ended().empty(); });
  EXPECT_EQ(tally(succeed("resume --failed --json").json()), "done: 1 done");
}

TEST_F(Resume, AfterACrashBootingWorkersAreAdopted) {
  write_pool("cpus: 1, max: 9, boot: 1s");
  Process& job = start("run --array 1-3 -- hold");
  await("three workers", [&] { return workers().size() == 3; });
  job.crash();
  Process& resumed = start("resume --json --trace trace");
  await_started(3);
  release();
  EXPECT_EQ(resumed.wait().json().at("launches"), 3);
  EXPECT_THAT(trace("worker_adopted"), SizeIs(3));
}

TEST_F(Resume, CrashesAmidShortTasksLoseAndRepeatNothing) {
  std::string arguments = "run -j 2 --array 1-600 -- 'note {}; test {} != 600 || hold last'";
  for (const std::size_t tasks : {100, 200, 300}) {
    Process& job = start(std::exchange(arguments, "resume"));
    await_started(tasks);
    job.crash();
  }
  release();
  EXPECT_EQ(tally(succeed("resume --json").json()), "done: 600 done");
  Lines expected = numbers(1, 600);
  expected.emplace_back("last");
  EXPECT_EQ(sorted(started()), expected);
}

TEST_F(Resume, IfTheCoordinatorNeverReturnsWorkersAndTasksEndThemselves) {
  write_pool("cpus: 1, max: 2, lease: 2s");
  Process& job = start("run -- 'hold {} | cat' ::: a b");
  await_started(2);
  job.crash();
  await("every process to end", [&] { return processes().empty(); });
  EXPECT_THAT(ended(), IsEmpty());
  release();
  EXPECT_THAT(resume(), UnorderedElementsAre("a", "b"));
}

TEST_F(Resume, ATruncatedJournalIsKeptAndWhatItLostRunsAgain) {
  expect_recovery_from([](std::string& bytes) { bytes.resize(bytes.size() - 10'000); });
}

TEST_F(Resume, AJournalWithAZeroedStretchIsKeptAndWhatItLostRunsAgain) {
  expect_recovery_from(
      [](std::string& bytes) { bytes.replace(bytes.size() - 20'000, 10'000, 10'000, '\0'); });
}

TEST_F(Resume, AJournalWithNothingLeftIsKeptAndNothingStarts) {
  succeed("run -- note ::: a b");
  fs::resize_file(journal(), 100);
  const Ran ran = limber("resume");
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("damaged"), HasSubstr("2 results")));
  EXPECT_EQ(fs::file_size(journal()), 100);
  EXPECT_THAT(started(), SizeIs(2));
}

// A limit on the size of files stands in for a full disk. Each limit is met at another stage.
TEST_F(Resume, AFullDiskStopsTheJobWithNoLaunchUnrecorded) {
  write_pool("cpus: 1, max: 2");
  write("job.yaml", R"(
steps:
  a: {each: {range: 1-4}, run: "note $PPID"}
  b: {after: [a], run: "note $PPID"}
  c: {after: [b], each: {range: 1-4}, run: "note $PPID"}
  d: {after: [c], run: "note $PPID; head -c 400K /dev/zero"}
)");
  for (const int blocks : {16, 128, 160, 200, 260, 340, 440, 560, 700}) {
    SCOPED_TRACE(blocks);
    shell("rm -rf ../state ../record");
    const Ran ran = shell("ulimit -f " + std::to_string(blocks) + "; exec limber run job.yaml --json");
    EXPECT_THAT(ran.status, AnyOf(1, 2));
    EXPECT_THAT(ran.err, AllOf(HasSubstr("file too large"), Not(HasSubstr("tried again"))));
    EXPECT_THAT(workers(), IsEmpty());
    if (ran.status == 2) {
      EXPECT_THAT(started(), IsEmpty());
      continue;
    }
    EXPECT_THAT(ran.err, ContainsRegex("the job was stopped.*limber resume 1"));
    EXPECT_EQ(tally(ran.json()), tally(status()));
    // A launch counts once it is confirmed, which may be left to `resume`.
    const Json resumed = succeed("resume --json").json();
    const Lines ever_used = started();
    EXPECT_EQ(tally(resumed), "done: 10 done");
    EXPECT_GE(resumed.at("launches"), std::set(ever_used.begin(), ever_used.end()).size());
  }
}

}  // namespace
}  // namespace limber::testing
