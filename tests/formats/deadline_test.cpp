#include "formats/deadline.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>

#include "formats/job_file.hpp"

namespace limber::formats {
namespace {

class Deadlines : public ::testing::Test {
 protected:
  void SetUp() override {
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    ::tzset();
  }
  void TearDown() override {
    ::unsetenv("TZ");
    ::tzset();
  }

  static Deadline utc(int month, int day, Duration time) {
    return Time(std::chrono::sys_days(std::chrono::year(2027) / month / day)) + time;
  }
};

TEST_F(Deadlines, ReadsLengthsOfTime) {
  for (const char* text : {"5400", "90m", "1.5h", "1h 30m", "01:30:00"}) {
    EXPECT_EQ(parse_deadline(text).value(), Deadline(90min)) << text;
  }
}

TEST_F(Deadlines, ReadsOneMomentHoweverItIsSpelled) {
  for (const char* text :
       {"2027-03-14 18:00", "2027-03-14T18:00:00", "2027-03-14t17:00z", "2027-03-14T17:00:00.000Z",
        "2027-03-14T19:00:00+02:00", "2027-03-14 12:00 -0500", "2027-03-14 17:00 UTC",
        "2027-03-14 20:00 GMT+3", "2027-03-14 18:00 CET", " 2027/3/14  18:00 ", "14 March 2027 6pm",
        "14-MAR-2027 18:00", "Sunday, March 14th, 2027 at 6:00 PM", "Sun, 14 Mar 2027 17:00:00 GMT",
        "14/03/2027 18:00", "3/14/2027 6:00:00 pm", "14.03.2027 18:00", "14-03-2027 18:00"}) {
    const auto deadline = parse_deadline(text);
    ASSERT_TRUE(deadline) << to_text(deadline.error());
    EXPECT_EQ(*deadline, utc(3, 14, 17h)) << text;
  }
  EXPECT_EQ(parse_deadline("04/04/2027 18:00").value(), utc(4, 4, 16h));
  EXPECT_EQ(parse_deadline("1 August 2027 12am").value(), utc(7, 31, 22h));
  EXPECT_EQ(parse_deadline("2027-10-31 02:30 CEST").value(), utc(10, 31, 30min));
}

TEST_F(Deadlines, CountsTodayAndTomorrowInLocalTime) {
  // Half past midnight on 31 March.
  const Time now = std::get<Time>(utc(3, 30, 22h + 30min));
  for (const char* text : {"6pm", "6:00 PM", "today 18:00", "Today at 6pm", "16:00 UTC today"}) {
    EXPECT_EQ(parse_deadline(text, now).value(), utc(3, 31, 16h)) << text;
  }
  for (const char* text : {"tomorrow 6:00", "6am tomorrow"}) {
    EXPECT_EQ(parse_deadline(text, now).value(), utc(4, 1, 4h)) << text;
  }
  EXPECT_EQ(parse_deadline("tomorrow", now).error().fix, "add a time of day, like 18:00");
}

TEST_F(Deadlines, AWeekdayIsTheFirstSuchFromTodayOn) {
  // Half past midnight on Wednesday, 31 March.
  const Time now = std::get<Time>(utc(3, 30, 22h + 30min));
  for (const char* text : {"friday 6pm", "Fri 18:00", "6pm, Friday", "Friday at 16:00 UTC"}) {
    EXPECT_EQ(parse_deadline(text, now).value(), utc(4, 2, 16h)) << text;
  }
  EXPECT_EQ(parse_deadline("Wednesday 6pm", now).value(), utc(3, 31, 16h));
  EXPECT_EQ(parse_deadline("Tuesday 6pm", now).value(), utc(4, 6, 16h));
  EXPECT_EQ(parse_deadline("friday", now).error().fix, "add a time of day, like 18:00");
  EXPECT_FALSE(parse_deadline("next friday 6pm", now));
}

TEST_F(Deadlines, NamesWhatIsAmbiguousOrWrong) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"03/04/2027", "could have the day first or the month first"},
           {"03.04.2027 18:00", "could have the day first or the month first"},
           {"2027-03-04", "could be the start or the end of that day"},
           {"18:00", "could be a length of time or a time of day"},
           {"6pm", "would mean another moment each day"},
           {"tomorrow 18:00", "would mean another moment each day"},
           {"Friday 6pm", "would mean another moment each week"},
           {"Friday 14 March 2027 6pm", "names a weekday that its date does not fall on"},
           {"2027-02-30 18:00", "names a day that its month does not have"},
           {"2027-03-04 25:00", "has no valid time of day after its date"},
           {"2027-03-04 18:00 IST", "does not end in a known time zone"},
           {"2027-03-28 02:30", "never comes here, since the clocks change then"},
           {"2027-10-31 02:30", "comes twice here, since the clocks change then"},
           {"03/04/27 18:00", "is neither a duration nor a date with its year and a time"},
           {"", "is neither a duration nor a date with its year and a time"},
           {"-5m", "is in the past"},
           {"0s", "leaves no time"},
           {"9999d", "is longer than ten years"}}) {
    const auto deadline = parse_deadline(text);
    ASSERT_FALSE(deadline) << text;
    EXPECT_EQ(deadline.error().cause, std::string("\"").append(text).append("\" ").append(cause));
  }
}

TEST_F(Deadlines, StandInAJobFileWithTheBudget) {
  const Job job =
      parse_job("deadline: 2027-03-14 18:00\nbudget: 12.50\nprefer: Cost\nsteps: {a: {run: x}}", "job.yaml")
          .value();
  EXPECT_EQ(job.deadline, utc(3, 14, 17h));
  EXPECT_EQ(job.budget, Money{12'500'000});
  EXPECT_EQ(job.prefer, Prefer::kCost);
}

}  // namespace
}  // namespace limber::formats
