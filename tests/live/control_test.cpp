// Watching and stopping a job: the terminal, signals, `--detach`, `status`, `logs` and `cancel`.

#include <csignal>

#include "harness.hpp"

namespace limber::testing {
namespace {

constexpr std::string_view kCtrlC = "\x03";
constexpr auto kTerminal = Process::Streams::kTerminal;

class Control : public Live {
 protected:
  /// Leaves it with one task done, one failed, one running and one waiting.
  Process& start_mixed_job(const std::string& options = "") {
    write("job.yaml", R"(
steps:
  quick: {each: [good, bad], run: "echo out-{}; echo err-{} >&2; test {} = good"}
  slow: {each: [1, 2], max_parallel: 1, run: "hold {}"}
)");
    Process& job = start("run job.yaml -j 3 " + options);
    await_started(1);
    await_tally("running: 1 done, 1 failed, 1 running, 1 waiting");
    await("the results to be recorded", [&] { return limber("logs").out == "out-good\nout-bad\n"; });
    return job;
  }

  void expect_mixed_job_can_be_read() {
    EXPECT_THAT(succeed("status").out, AllOf(ContainsRegex("quick +2 +0 +0 +1 +1 +0"),
                                             HasSubstr("failed: quick[2] (bad): exit status 1")));
    EXPECT_THAT(lines_of(succeed("status --failed").out),
                ElementsAre(AllOf(StartsWith("quick[2] (bad) failed"), HasSubstr("of memory"))));
    EXPECT_THAT(column(succeed("status 1 --task quick --json").json().at("selected"), "state"),
                ElementsAre("done", "failed"));
    EXPECT_EQ(succeed("logs last").out, "out-good\nout-bad\n");
    const Ran failed = succeed("logs --failed");
    EXPECT_EQ(failed.out, "out-bad\n");
    EXPECT_EQ(failed.err, "==> quick[2] (bad): exit status 1\nerr-bad\n");
    EXPECT_THAT(column(succeed("logs --task 'quick[1]' --json").json().at("tasks"), "stderr"),
                ElementsAre("err-good\n"));
    for (const std::string mistake : {"logs --task quack", "status --task 'quick[3]'", "status 2"}) {
      EXPECT_EQ(limber(mistake).status, 2) << mistake;
    }
  }
};

TEST_F(Control, AJobCanBeReadWhileItRunsAndAfterwards) {
  Process& job = start_mixed_job();
  expect_mixed_job_can_be_read();
  EXPECT_THAT(succeed("logs --task 'slow[1]'").err, HasSubstr("slow[1] has not ended yet"));
  release();
  EXPECT_EQ(job.wait().status, 1);
  expect_mixed_job_can_be_read();
  EXPECT_THAT(succeed("cancel").err, HasSubstr("nothing to cancel"));
  EXPECT_EQ(tally(status()), "failed: 3 done, 1 failed");
}

TEST_F(Control, CancelStopsTasksAndWorkersBeforeItReturns) {
  Process& job = start_mixed_job("--json");
  EXPECT_EQ(tally(succeed("cancel --json").json()), "cancelled: 1 done, 1 failed, 2 waiting");
  EXPECT_THAT(workers(), IsEmpty());
  const Ran ran = job.wait();
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(tally(ran.json()), "cancelled: 1 done, 1 failed, 2 waiting");
  EXPECT_THAT(ended(), IsEmpty());
}

TEST_F(Control, ACrashedJobCanBeReadAndCancelled) {
  start_mixed_job().crash();
  EXPECT_EQ(tally(status()), "interrupted: 1 done, 1 failed, 2 waiting");
  expect_mixed_job_can_be_read();
  EXPECT_THAT(workers(), Not(IsEmpty()));
  succeed("cancel");
  EXPECT_THAT(workers(), IsEmpty());
  EXPECT_EQ(tally(status()), "cancelled: 1 done, 1 failed, 2 waiting");
}

TEST_F(Control, CancellingACrashedJobCountsTheResultsThatItsWorkersHeld) {
  Process& job = start("run -j 1 --array 1-3 -- hold");
  await_started(1);
  job.crash();
  release();
  await("the task to end with no coordinator", [&] { return !ended().empty() && processes() == workers(); });
  EXPECT_EQ(tally(succeed("cancel --json").json()), "cancelled: 1 done, 2 waiting");
}

TEST_F(Control, ADetachedJobCanBeReadAndCancelled) {
  const Ran ran = start_mixed_job("--detach").wait();
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "1\n");
  expect_mixed_job_can_be_read();
  EXPECT_EQ(succeed("cancel --json").json().at("state"), "cancelled");
}

TEST_F(Control, ADetachedJobOutlivesItsTerminal) {
  Process& login = start_shell("limber run --detach -- hold a; kill -HUP 0", kTerminal);
  EXPECT_EQ(login.wait().status, 128 + SIGHUP);
  await_started(1);
  EXPECT_EQ(tally(status()), "running: 1 running");
  release();
  await_tally("done: 1 done");
}

TEST_F(Control, ADetachedJobLetsGoOfItsCallersPipes) {
  const Ran ran = shell("echo a | limber run --detach --json -q --each-line - -- hold 2>&1 7>&1 | cat");
  EXPECT_EQ(ran.json().at("state"), "running");
  release();
  await_tally("done: 1 done");
  EXPECT_EQ(succeed("run --detach --each-line - -- true").out, "2\n");
  await_tally("done:");
}

TEST_F(Control, TasksAreMeasured) {
  write("commands", "sleep 0.2\nhead -c 80M /dev/zero | tail -n 1 | cksum\n");
  succeed("run --commands commands");
  const Json tasks = succeed("status --task command --json").json().at("selected");
  EXPECT_GE(tasks.at(0).at("seconds"), 0.2);
  EXPECT_LT(tasks.at(0).at("cpu_seconds"), tasks.at(0).at("seconds"));
  EXPECT_LT(tasks.at(0).at("peak_memory"), 80 << 20);
  EXPECT_GT(tasks.at(1).at("cpu_seconds"), 0);
  EXPECT_GE(tasks.at(1).at("peak_memory"), 80 << 20);
}

TEST_F(Control, ATerminalShowsABarAndAFileGetsPlainLines) {
  write_pool("cpus: 1, max: 2, price: 1");
  write("job.yaml", "steps: {a: {each: [1, 2, 3, 4], estimate: 1m, run: 'hold {}; printf out-{}'}}");
  release("1");
  Process& job = start("run job.yaml", kTerminal);
  job.await_message("1/4 done, 2 running, 2 workers, cost 0.0");
  release();
  const std::string shown = job.wait().err;
  EXPECT_THAT(shown, ContainsRegex("\r\\[#+\\.+\\] 1/4 done[^\r]* left"));
  // The bar starts on a line of its own, and so wipes nothing out.
  EXPECT_THAT(shown, HasSubstr("out-1\r\n"));
  EXPECT_THAT(lines_of(shown).back(), HasSubstr("limber: job 1 (job) done in "));

  EXPECT_THAT(succeed("run job.yaml").err, AllOf(HasSubstr("4 tasks done"), Not(ContainsRegex("[\r\x1b]"))));
}

TEST_F(Control, CtrlCOnceLetsRunningTasksEndAndSaysHowToResume) {
  Process& job = start("run -j 2 --array 1-6 -- hold", kTerminal);
  await_started(2);
  job.type(kCtrlC);
  job.await_message("waiting for 2 running tasks");
  release();
  const Ran ran = job.wait();
  EXPECT_EQ(ran.status, 130);
  EXPECT_THAT(ran.err, HasSubstr("limber resume 1"));
  EXPECT_EQ(sorted(ended()), numbers(1, 2));
  EXPECT_EQ(tally(status()), "interrupted: 2 done, 4 waiting");
}

TEST_F(Control, CtrlCTwiceStopsEvenTasksThatIgnoreIt) {
  Process& job = start("run -j 2 --array 1-6 -- 'trap \"\" INT TERM; hold {} & wait'", kTerminal);
  await_started(2);
  job.type(kCtrlC);
  job.await_message("Ctrl-C again");
  job.type(kCtrlC);
  EXPECT_EQ(job.wait().status, 130);
  EXPECT_THAT(workers(), IsEmpty());
  EXPECT_EQ(tally(status()), "interrupted: 6 waiting");
}

TEST_F(Control, CtrlCReleasesWorkersThatAreStillBooting) {
  write_pool("cpus: 1, max: 3, boot: 1h");
  Process& job = start("run --array 1-3 -- note");
  await("three workers", [&] { return workers().size() == 3; });
  job.signal(SIGINT);
  EXPECT_EQ(job.wait().status, 130);
  EXPECT_THAT(workers(), IsEmpty());
}

TEST_F(Control, TerminationAndHangUpStopTasksNow) {
  std::size_t runs = 0;
  for (const int signal : {SIGTERM, SIGHUP}) {
    Process& job = start("run --json -j 1 -- hold ::: a b");
    await_started(++runs);
    job.signal(signal);
    const Ran ran = job.wait();
    EXPECT_EQ(ran.status, 130);
    EXPECT_EQ(tally(ran.json()), "interrupted: 2 waiting");
    EXPECT_THAT(workers(), IsEmpty());
  }
}

TEST_F(Control, RunsShareAStateFolder) {
  Process& first = start("run --json -- hold ::: a");
  Process& second = start("run --json -- hold ::: b");
  await_started(2);
  succeed("cancel 1");
  EXPECT_EQ(tally(succeed("status 2 --json").json()), "running: 1 running");
  release();
  const std::vector<Json> summaries{first.wait().json(), second.wait().json()};
  EXPECT_EQ(sorted(column(summaries, "job")), numbers(1, 2));
  EXPECT_THAT(sorted(column(summaries, "state")), ElementsAre("done", "cancelled"));
}

}  // namespace
}  // namespace limber::testing
