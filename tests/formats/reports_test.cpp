// The trace, and what `--json` prints.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/plan_report.hpp"
#include "formats/summary_json.hpp"
#include "formats/trace.hpp"

namespace limber::formats {
namespace {

using ::testing::HasSubstr;

TEST(Trace, WritesExactTimesAndEscapesText) {
  const Job job{.steps = {{.name = "dock"}}};
  const notice::TaskStarted started{.task = {.position = 6}, .worker = WorkerId{2}};
  EXPECT_EQ(trace_line(60s, started, job),
            R"({"t":60.0,"event":"task_started","task":"dock[7]","step":"dock","worker":"w2","attempt":1})"
            "\n");
  EXPECT_EQ(
      trace_line(10s + 50us,
                 notice::WorkerEnded{.worker = WorkerId{1}, .released = false, .why = "\"a\"\n\xFF"}, job),
      "{\"t\":10.00005,\"event\":\"worker_lost\",\"worker\":\"w1\",\"why\":\"\\\"a\\\"\\n\xEF\xBF\xBD\"}\n");
  EXPECT_EQ(trace_line(1s, notice::Warning{"late"}, job), "");
}

TEST(Summary, HasTheGoalOnlyWhereThereIsOne) {
  JobStatus status{.started = Time(100s)};
  EXPECT_THAT(summary_json(status), HasSubstr(R"("deadline_met":null)"));
  EXPECT_THAT(summary_json(status), HasSubstr(R"("launches":0,"steps":[]})"));
  status.state = JobState::kOverBudget;
  status.goal = {.deadline = Time(160s), .budget = Money{2'500'000}};
  status.deadline_met = false;
  status.cost_to_finish = Money{1'000'000};
  status.budget_to_finish = Money{3'750'000};
  for (const char* part :
       {R"("state":"over_budget")", R"("deadline_met":false)", R"("deadline_seconds":60.0)",
        R"("budget":2.5,"cost_to_finish":1.0,"budget_to_finish":3.75)"}) {
    EXPECT_THAT(summary_json(status), HasSubstr(part));
  }
}

TEST(Why, CountsTimeFromTheJobsStart) {
  EXPECT_EQ(
      decisions_json(JobId{7}, Time(100s),
                     {{.when = Time(101s), .pool = "cloud", .change = -1, .size = 5, .why = "idle"},
                      {.when = Time(102s), .why = "late"}}),
      R"({"job":"7","decisions":[{"t":1.0,"pool":"cloud","change":-1,"workers":5,"why":"idle"},{"t":2.0,"why":"late"}]})");
}

TEST(PlanReport, FindsTheBudgetThatADeadlineNeeds) {
  PlanReport report{.budget = Money{10}};
  report.appraisal.options = {{.time = 100s, .time_at_most = 120s, .budget_needed = Money{10}},
                              {.time = 50s, .time_at_most = 60s, .budget_needed = Money{20}},
                              {.time = 30s, .time_at_most = 40s, .budget_needed = Money{30}}};
  EXPECT_EQ(report.budget_to_finish(), Money{10});
  for (const auto& [deadline, needed, fits] :
       std::vector<std::tuple<Duration, std::optional<Money>, bool>>{{120s, Money{10}, true},
                                                                     {55s, Money{30}, false},
                                                                     {35s, Money{30}, false},
                                                                     {20s, std::nullopt, false}}) {
    report.deadline = deadline;
    EXPECT_EQ(report.budget_to_meet_deadline(), needed) << deadline.count();
    EXPECT_EQ(report.fits(), fits) << deadline.count();
  }
}

}  // namespace
}  // namespace limber::formats
