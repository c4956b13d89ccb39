// Deadlines and budgets, `set`, `why`, and what a run learns for the next.

#include <csignal>

#include "harness.hpp"

namespace limber::testing {
namespace {

class Goals : public Live {
 protected:
  /// Two tasks that end at once, and then two that hold.
  void write_job(const std::string& keys = "") const {
    write("job.yaml", keys + R"(
steps:
  quick: {each: [a, b], estimate: 100ms, run: "note {}"}
  slow: {after: [quick], each: [1, 2], estimate: 100ms, run: "hold {}"}
)");
  }

  /// Its one worker costs 1 a second, and a budget must set about 8 aside for its lease.
  void write_dear_pool() const { write_pool("cpus: 1, max: 1, price: 3600, billing: 100ms, lease: 2s"); }

  /// The part of the headline that follows the worker-seconds.
  std::string shown_goal() {
    const std::string headline = lines_of(succeed("status").out).front();
    return headline.substr(headline.find("cost "));
  }

  /// The command that the closing lines give for going on, without the program's name.
  static std::string advised(const Ran& ran) {
    const std::string lead = "to go on: limber ";
    return lines_of(ran.err.substr(ran.err.find(lead) + lead.size())).front();
  }
};

TEST_F(Goals, BadGoalsAreRefusedWithNothingStarted) {
  write_job("deadline: 2001-02-03 04:05");
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"run job.yaml", "job.yaml:1:11: the deadline 2001-02-03 04:05:00 is in the past\n +1 . deadline"},
           {"run --deadline '2001-02-03 04:05' -- note a", "--deadline: 2001-02-03 04:05:00 is in the past"},
           {"run --deadline 0 -- note a", "--deadline: .*no time"},
           {"run --deadline soon -- note a", "--deadline: .*soon"},
           {"run --budget plenty -- note a", "--budget: .*plenty"},
           {"set", "nothing to set"},
           {"set --max 3", "is not POOL=N"},
           {"set --max here=-1", "--max: "},
           {"set --budget 3", "no jobs yet"}}) {
    const Ran ran = limber(arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_THAT(ran.err, ContainsRegex(message));
  }
  EXPECT_THAT(started(), IsEmpty());
  release();
  EXPECT_EQ(succeed("run job.yaml --deadline 1h --json").json().at("deadline_met"), true);
}

TEST_F(Goals, AStepThatOutlastsEveryWalltimeIsRefusedUnlessHistoryKnowsBetter) {
  write("job.yaml", "steps: {a: {run: note a, estimate: 2h}}");
  write_pool("walltime: 1h");
  // History now knows the pool, and none of the job's steps.
  succeed("run -- true");
  const Ran refused = limber("run job.yaml");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr(R"(job.yaml:1:36: step "a" can never run: it takes 2h)"));
  EXPECT_THAT(started(), IsEmpty());

  write_pool("walltime: 3h");
  succeed("run job.yaml");
  write_pool("walltime: 1h");
  EXPECT_EQ(tally(succeed("run job.yaml --json").json()), "done: 1 done");
}

TEST_F(Goals, AMissedDeadlineIsReportedAndIsNoFailure) {
  const Ran ran = succeed("run --deadline 1ms --json -- sleep ::: 0.05");
  EXPECT_EQ(ran.json().at("deadline_met"), false);
  EXPECT_THAT(ran.err, ContainsRegex("deadline .* missed by"));
  EXPECT_EQ(status().at("deadline_met"), false);
}

TEST_F(Goals, AResumeWithNothingToRunLeavesTheDeadlineMet) {
  const auto limit = std::chrono::system_clock::now() + std::chrono::seconds(2);
  const Json first = succeed("run --deadline 1s --json -- note ::: a").json();
  await("the deadline to pass", [&] { return std::chrono::system_clock::now() > limit; });
  const std::string shown = shown_goal();
  EXPECT_EQ(succeed("resume --json").json().at("deadline_met"), first.at("deadline_met"));
  EXPECT_EQ(shown_goal(), shown);
}

TEST_F(Goals, AResumeAfterTheDeadlineGoesOnAndSaysSo) {
  write_job("deadline: 1ms");
  Process& job = start("run job.yaml -j 1");
  await_started(3);
  job.signal(SIGTERM);
  job.wait();
  release();
  EXPECT_THAT(succeed("resume").err,
              AllOf(ContainsRegex("which passed .* ago; it goes on"), HasSubstr("missed")));
}

TEST_F(Goals, AResumeKeepsTheGoalUnlessAnOptionOrAnEditChangesIt) {
  release();
  write_job("deadline: 2099-01-02 03:04\nbudget: 5");
  succeed("run job.yaml --deadline 1h --budget 7");
  const std::string first = shown_goal();
  EXPECT_THAT(first, AllOf(HasSubstr("of 7.00; deadline"), Not(HasSubstr("2099"))));
  succeed("resume");
  EXPECT_EQ(shown_goal(), first);

  write_job("deadline: 2098-01-02 03:04");
  succeed("resume");
  EXPECT_THAT(shown_goal(), HasSubstr("of 7.00; deadline 2098-01-02 03:04:00"));
  write_job("deadline: 2098-01-02 03:04\nbudget: 9");
  succeed("resume --deadline none");
  EXPECT_EQ(shown_goal(), "cost 0.00 of 9.00");
}

TEST_F(Goals, ABudgetStopsAJobAndTheAdvisedOneFinishesIt) {
  write_job();
  write_dear_pool();
  const Ran stopped = limber("run job.yaml --budget 11 --json");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_EQ(tally(stopped.json()), "over_budget: 2 done, 2 waiting");
  EXPECT_LE(stopped.json().at("cost"), 11);
  ASSERT_THAT(stopped.err, AllOf(HasSubstr("stopped by its budget"), HasSubstr("finishing would cost about"),
                                 HasSubstr("to go on: limber resume 1 --budget ")));
  EXPECT_THAT(succeed("status").out, HasSubstr(advised(stopped)));
  EXPECT_THAT(workers(), IsEmpty());

  release();
  EXPECT_EQ(tally(succeed(advised(stopped) + " --json").json()), "done: 4 done");
  EXPECT_EQ(std::ranges::count(started(), "a"), 1);
}

TEST_F(Goals, ABudgetThatCoversNoWorkerSaysWhyAndInventsNoPrice) {
  write_dear_pool();
  for (const std::string option : {"", "--detach"}) {
    const Ran ran = limber("run --budget 1 " + option + " -- note ::: a");
    EXPECT_EQ(ran.status, 1) << option;
    EXPECT_THAT(ran.err, AllOf(HasSubstr("its `lease` in reserve"), HasSubstr("too little has run to tell")));
    EXPECT_EQ(status().at("launches"), 0);
  }
}

TEST_F(Goals, ABudgetHoldsAcrossACrash) {
  write_job();
  write_dear_pool();
  Process& job = start("run job.yaml --budget 11");
  await_started(3);
  const double spent = status().at("cost");
  job.crash();
  const Ran resumed = limber("resume --json");
  EXPECT_EQ(resumed.status, 1);
  EXPECT_EQ(resumed.json().at("state"), "over_budget");
  EXPECT_THAT(resumed.err, HasSubstr("is spent, besides what its workers have cost since"));
  EXPECT_GE(resumed.json().at("cost"), spent);
  EXPECT_LE(resumed.json().at("cost"), 11);
}

TEST_F(Goals, WhatIsSetTakesEffectAndSurvivesACrash) {
  write_job();
  write_pool("cpus: 1, max: 1");
  Process& job = start("run job.yaml --policy queue");
  await_started(3);
  const Ran refused = limber("set --budget 1 --max herre=2");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr(R"(no pool "herre"; did you mean "here"?)"));
  EXPECT_EQ(shown_goal(), "cost 0.00");

  EXPECT_THAT(succeed("set --max here=2 1 --deadline 2h").err, HasSubstr("2h from now"));
  await_started(4);
  succeed("set --budget 12.5 --deadline '2099-01-02 03:04'");
  job.crash();
  release();
  EXPECT_THAT(limber("set --budget 3").err, HasSubstr("job 1 is not running (interrupted)"));
  EXPECT_THAT(succeed("resume").err, HasSubstr("pool here keeps the max of 2"));
  EXPECT_EQ(shown_goal(), "cost 0.00 of 12.50; deadline 2099-01-02 03:04:00 met");
  EXPECT_THAT(succeed("why").out, HasSubstr("12.50"));

  write_pool("cpus: 1, max: 3");
  EXPECT_THAT(succeed("resume").err, Not(HasSubstr("keeps the max")));
}

TEST_F(Goals, WhoeverGivesAnImpossibleDeadlineHearsSo) {
  write("job.yaml", "steps: {slow: {each: [1, 2], estimate: 1h, run: 'hold {}'}}");
  write_pool("cpus: 1, max: 1, price: 1");
  EXPECT_THAT(succeed("run job.yaml --deadline 10m --detach").err, HasSubstr("deadline cannot be met"));
  EXPECT_THAT(succeed("status").out, HasSubstr("which it is expected to miss"));
  EXPECT_THAT(succeed("set --deadline 1d").err, Not(HasSubstr("cannot be met")));
  EXPECT_THAT(succeed("set --deadline 20m").err, HasSubstr("deadline cannot be met"));
  EXPECT_THAT(succeed("set --max here=2").err, HasSubstr("+1 here (now 2)"));
  succeed("cancel");
}

TEST_F(Goals, WhyExplainsSizesAndTasksWhileItRunsAndAfterwards) {
  write_job();
  write_pool("cpus: 1, max: 1");
  Process& job = start("run job.yaml");
  await_started(3);
  const std::string request = R"(^[0-9:]{8}  +\+1 here \(now 1\)   [^ ])";
  EXPECT_THAT(lines_of(succeed("why").out), Contains(ContainsRegex(request)));
  EXPECT_THAT(succeed("why --task 'slow[2]'").out, AllOf(HasSubstr("slow[2]: "), HasSubstr("max")));
  const auto expect_refusals = [&] {
    for (const std::string task : {"slow", "'slow[3]'", "'slaw[1]'"}) {
      EXPECT_EQ(limber("why --task " + task).status, 2) << task;
    }
  };
  expect_refusals();

  job.signal(SIGTERM);
  job.wait();
  expect_refusals();
  EXPECT_THAT(lines_of(succeed("why").out),
              AllOf(Contains(ContainsRegex(request)), Contains(HasSubstr("-1 here (now 0)"))));
  EXPECT_THAT(column(succeed("why --json").json().at("decisions"), "pool"), ElementsAre("here", "here"));
  EXPECT_EQ(succeed("why --task 'quick[1]'").out, "quick[1]: it is done\n");
  EXPECT_THAT(succeed("why --task 'slow[2]' --json").json().at("why"), HasSubstr("still waiting"));
}

TEST_F(Goals, ASecondRunStartsInformed) {
  write_pool("cpus: 1, max: 1");
  const auto forecast_of = [&](const std::string& command) {
    const std::size_t earlier = started().size();
    const std::string item = std::to_string(earlier);
    Process& job = start("run -- " + command + " ::: " + item + " more");
    await_started(earlier + 1);
    std::string shown = succeed("status").out;
    job.signal(SIGTERM);
    job.wait();
    return shown;
  };
  EXPECT_THAT(forecast_of("hold {}"), Not(HasSubstr(" left")));
  release("first");
  succeed("run -- hold {} ::: first");
  EXPECT_THAT(forecast_of("hold {}"), HasSubstr(" left"));
  EXPECT_THAT(forecast_of("hold other-{}"), Not(HasSubstr(" left")));
}

TEST_F(Goals, HistoryCorrectsAWrongEstimate) {
  write("job.yaml", "steps: {a: {each: [1, 2, 3, 4, 5, 6], estimate: 1h, run: 'note {}'}}");
  const auto planned = [&] { return succeed("plan job.yaml -j 1 --json").json().at("seconds"); };
  EXPECT_GT(planned(), 5 * 3600);
  succeed("run job.yaml");
  EXPECT_LT(planned(), 60);
}

TEST_F(Goals, ADamagedHistoryCostsOneWarning) {
  succeed("run -- note ::: a");
  write(job_folder() / "../../history.db", "not a database");
  EXPECT_THAT(lines_of(succeed("run -q -- note ::: b").err), ElementsAre(HasSubstr("history.db is damaged")));
  EXPECT_EQ(succeed("run -q -- note ::: c").err, "");
}

}  // namespace
}  // namespace limber::testing
