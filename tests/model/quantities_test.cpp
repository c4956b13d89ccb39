#include "model/quantities.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <limits>

#include "model/outcome.hpp"

namespace limber {
namespace {

template <typename Given, typename Expected>
using Cases = std::vector<std::pair<Given, Expected>>;

template <typename T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : to_text(result.error());
}

TEST(Quantities, ReadsDurations) {
  for (const auto& [text, expected] : Cases<const char*, Duration>{{"90", 90s},
                                                                   {"90s", 90s},
                                                                   {"250ms", 250ms},
                                                                   {"1h30m", 90min},
                                                                   {"1.5h", 90min},
                                                                   {"2d", 48h},
                                                                   {"01:30:00", 90min},
                                                                   {"100:00:01.5", 100h + 1500ms},
                                                                   {"0", 0s},
                                                                   {".5", 500ms},
                                                                   {" 1 H 30 min ", 90min},
                                                                   {"2 days", 48h},
                                                                   {"0.0000001", 1us}}) {
    EXPECT_EQ(parse_duration(text).value_or(-1s), expected) << text;
  }
}

TEST(Quantities, RefusesWhatIsNoDuration) {
  for (const char* text :
       {"", "-", "h", "1x", "1h30", "30m1h", "1m1m", "1,5h", "1e3", "1:60:00", "1:2:3:4", "1 2"}) {
    EXPECT_EQ(refusal(parse_duration(text)),
              std::string("\"") + text + "\" is not a duration; write it like 90s, 1h30m, 2d or 01:30:00");
  }
  EXPECT_EQ(refusal(parse_duration("-1")), R"("-1" is a negative duration; give 0 or more)");
  EXPECT_EQ(
      refusal(parse_duration("1:30")),
      "\"1:30\" could be hours and minutes, or minutes and seconds; write it like 1h30m, 1m30s or 01:30:00");
  EXPECT_EQ(refusal(parse_duration("4000d")), "\"4000d\" is longer than ten years");
  EXPECT_FALSE(parse_duration(std::string(100, '9') + "d"));
}

TEST(Quantities, ReadsSizes) {
  for (const auto& [text, expected] : Cases<const char*, Bytes>{{"512", 512},
                                                                {"512B", 512},
                                                                {"500M", 500 * kMiB},
                                                                {"8G", 8 * kGiB},
                                                                {"8GiB", 8 * kGiB},
                                                                {"8Gi", 8 * kGiB},
                                                                {"8 GB", 8 * kGiB},
                                                                {"1.5g", 1536 * kMiB},
                                                                {"2k", 2 * kKiB},
                                                                {"1T", 1024 * kGiB}}) {
    EXPECT_EQ(parse_size(text).value_or(-1), expected) << text;
  }
  for (const char* text :
       {"", "G", "-1G", "8X", "1,5G", "1G2", "8Gigs", "99999999999999999999999999999999999P"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(Quantities, ReadsMoneyAndCounts) {
  EXPECT_EQ(parse_money("12.50").value().millionths, 12'500'000);
  EXPECT_EQ(parse_money("0.0041").value().millionths, 4'100);
  for (const char* text : {"", "$3", "-1", "1,50", "1e3", "1000000001"}) {
    EXPECT_FALSE(parse_money(text)) << text;
  }
  EXPECT_EQ(parse_count("010", 1, 10).value(), 10);
  EXPECT_EQ(refusal(parse_count("1.5", 1, 5000)), "\"1.5\" is not a whole number from 1 to 5,000");
  for (const char* text : {"", "0", "11", "-1", "2x", "99999999999999999999"}) {
    EXPECT_FALSE(parse_count(text, 1, 10)) << text;
  }
}

TEST(Quantities, ReadsRanges) {
  for (const auto& [text, expected] : Cases<const char*, Range>{{"1-1000", {1, 1, 1000, 0}},
                                                                {"0-100:5", {0, 5, 21, 0}},
                                                                {"1-10:4", {1, 4, 3, 0}},
                                                                {"001-100", {1, 1, 100, 3}},
                                                                {"7", {7, 1, 1, 0}}}) {
    EXPECT_EQ(parse_range(text).value_or(Range{}), expected) << text;
  }
  for (const char* text : {"", "a-b", "1-", "-5", "1--5", "1..5", "1:5", "1-5:", "1-5:0", "1-5,7"}) {
    EXPECT_FALSE(parse_range(text)) << text;
  }
  EXPECT_EQ(refusal(parse_range("5-1")), "the range \"5-1\" runs backwards; put the smaller number first");
  EXPECT_EQ(refusal(parse_range("0-9223372036854775807")),
            "the range \"0-9223372036854775807\" has more than 20,000,000 numbers");
}

TEST(Quantities, WritesDurations) {
  for (const auto& [duration, expected] : Cases<Duration, const char*>{{0s, "0s"},
                                                                       {10us, "1ms"},
                                                                       {250ms, "250ms"},
                                                                       {999'600us, "1s"},
                                                                       {4200ms, "4.2s"},
                                                                       {41'300ms, "41s"},
                                                                       {59'700ms, "1m"},
                                                                       {200s, "3m20s"},
                                                                       {1h + 3ms, "1h"},
                                                                       {90min, "1h30m"},
                                                                       {52h, "2d4h"},
                                                                       {-90s, "-1m30s"}}) {
    EXPECT_EQ(duration_text(duration), expected);
  }
}

TEST(Quantities, WritesSizesMoneyAndCounts) {
  for (const auto& [size, expected] : Cases<Bytes, const char*>{
           {512, "512 bytes"}, {500 * kMiB, "500M"}, {1536 * kMiB, "1.5G"}, {kGiB - 1, "1G"}}) {
    EXPECT_EQ(size_text(size), expected);
  }
  for (const auto& [millionths, expected] : Cases<std::int64_t, const char*>{{0, "0.00"},
                                                                             {12'500'000, "12.50"},
                                                                             {4'100, "0.0041"},
                                                                             {50'000, "0.05"},
                                                                             {999'999, "1.00"},
                                                                             {1, "0.000001"}}) {
    EXPECT_EQ(money_text({millionths}), expected);
  }
  EXPECT_EQ(count_text(-100), "-100");
  EXPECT_EQ(count_text(std::numeric_limits<std::int64_t>::min()), "-9,223,372,036,854,775,808");
  EXPECT_EQ(count_text(1, "task"), "1 task");
  EXPECT_EQ(count_text(4210, "task"), "4,210 tasks");
}

TEST(Problems, ShowWhatIsKnownOfThePlace) {
  Problem problem{.cause = "cause", .fix = "fix"};
  EXPECT_EQ(to_text(problem), "cause; fix");
  problem.place = {.file = "f"};
  EXPECT_EQ(to_text(problem), "f: cause; fix");
  problem.place = {.file = "f", .line = 3, .excerpt = "a,b"};
  EXPECT_EQ(to_text(problem), "f:3: cause\n    3 | a,b\n      | fix");
  problem.place = {.file = "f", .line = 123456, .column = 102, .excerpt = "a\tb", .excerpt_column = 100};
  EXPECT_EQ(to_text(problem), "f:123456:102: cause\n123456 | ...a b\n       |      ^ fix");
}

TEST(Problems, SuggestOnlyNearWords) {
  const std::vector<std::string> known{"run", "retries", "cpus"};
  EXPECT_EQ(suggestion("rnu", known), "did you mean \"run\"?");
  EXPECT_EQ(suggestion("CPUS", known), "did you mean \"cpus\"?");
  EXPECT_EQ(suggestion("retrys", known), "did you mean \"retries\"?");
  EXPECT_EQ(suggestion("command", known), "");
}

TEST(Problems, MakeTextPrintable) {
  EXPECT_EQ(printable("a\n\x1b[0m"), "a\\n\\x1b[0m");
  EXPECT_EQ(printable("日本語", 3), "日本語");
  EXPECT_EQ(printable("日本語", 2), "日本...");
  EXPECT_LT(printable(std::string(1000, '\x80'), 10).size(), 50U);
}

TEST(Outcomes, SayHowTheAttemptEnded) {
  EXPECT_EQ(to_text(Outcome{.code = 3}), "exit status 3");
  EXPECT_EQ(to_text(Outcome{.ending = Ending::kSignalled, .code = SIGSEGV}), "killed by SIGSEGV");
  EXPECT_EQ(to_text(Outcome{.ending = Ending::kTimedOut, .usage = {.wall = 1h + 2s}}), "timed out after 1h");
  EXPECT_EQ(to_text(Outcome{.ending = Ending::kOutOfMemory, .usage = {.peak_memory = kGiB}}),
            "ran out of memory at 1G");
  EXPECT_EQ(to_text(Outcome{.ending = Ending::kCouldNotStart, .detail = "no folder"}),
            "could not start: no folder");
}

}  // namespace
}  // namespace limber
