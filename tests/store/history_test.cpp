#include "store/history.hpp"

#include <future>

#include "fixtures.hpp"

namespace limber::store {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::SizeIs;

class HistoryTest : public ::testing::Test {
 protected:
  void add(const Experience& experience) { must(history_.add(job_, site_, experience, kStart)); }
  Experience recall() { return must(history_.recall(job_, site_)); }

  testing::Scratch scratch_;
  std::filesystem::path file_ = scratch_ / "history.db";
  History history_{file_, Duration{}};
  Job job_ = two_steps();
  Site site_{.pools = {{.name = "cloud", .provider = "ec2"}, {.name = "here", .provider = "local"}}};
  Experience first_{.steps = {{3, {{~0ULL, 1s}, {2, 0s}}}, {}}, .boots = {{"cloud", {60s}}, {"here", {1s}}}};
};

TEST_F(HistoryTest, KnowsNothingAtFirstAndReadingMakesNoFile) {
  EXPECT_EQ(recall(), Experience{});
  EXPECT_FALSE(std::filesystem::exists(file_));
  add(first_);
  EXPECT_EQ(recall(), first_);
}

TEST_F(HistoryTest, TimesFollowTheCommandAndNothingElse) {
  add(first_);
  job_.name = "other";
  job_.steps[0].name = "renamed";
  job_.steps[0].each = items_of({"new"});
  job_.steps[0].estimate = 1h;
  EXPECT_EQ(recall().steps, first_.steps);
  job_.steps[0].recipe.run = {"dock --thorough {}"};
  EXPECT_THAT(recall().steps, IsEmpty());
}

TEST_F(HistoryTest, StepsWithOneCommandKeepTheirOwnTimes) {
  job_.steps[1].recipe = job_.steps[0].recipe;
  const Experience both{.steps = {{1, {{1, 1s}}}, {1, {{2, 1h}}}}};
  add(both);
  add(both);
  EXPECT_EQ(recall(), both);
}

TEST_F(HistoryTest, AnotherListOfCommandsInheritsNothing) {
  job_.steps[0].recipe = {.form = Recipe::Form::kItemIsCommand};
  job_.steps[0].each = items_of({"make"});
  add(first_);
  EXPECT_EQ(recall().steps, first_.steps);
  job_.steps[0].each = items_of({"true"});
  EXPECT_THAT(recall().steps, IsEmpty());
}

TEST_F(HistoryTest, BootsFollowThePoolAndItsProvider) {
  add(first_);
  site_.pools[0].boot = site_.pools[1].boot = 5s;
  EXPECT_THAT(recall().boots, ElementsAre(Pair("cloud", ElementsAre(60s))));
  site_.pools[0].provider = "slurm";
  EXPECT_THAT(recall().boots, IsEmpty());
}

TEST_F(HistoryTest, MergesRunsWithinItsBounds) {
  add(first_);
  add({.steps = {{2, {{2, 5s}, {3, 6s}}}, {}}, .boots = {{"cloud", {70s}}}});
  EXPECT_EQ(recall().steps[0], (StepExperience{2, {{2, 5s}, {3, 6s}, {~0ULL, 1s}}}));
  EXPECT_THAT(recall().boots["cloud"], ElementsAre(60s, 70s));

  const Experience large{.steps = {{9'000, std::vector(StepExperience::kMostTimings, Timing{9, 9s})}, {}},
                         .boots = {{"cloud", std::vector<Duration>(History::kMostBoots, 9s)}}};
  add(large);
  EXPECT_EQ(recall().steps, large.steps);
  EXPECT_EQ(recall().boots["cloud"], large.boots.at("cloud"));
}

TEST_F(HistoryTest, ForgetsTheStepsThatRanLongestAgo) {
  add(first_);
  Job wordy;
  for (int index = 0; index <= History::kMostBytes / kMiB; ++index) {
    wordy.steps.push_back({.recipe = {.run = {std::to_string(index), std::string(kMiB, 'x')}}});
  }
  must(history_.add(wordy, site_, {.steps = std::vector(wordy.steps.size(), first_.steps[0])}, kStart));
  EXPECT_THAT(recall().steps, IsEmpty());
  const Experience kept = must(history_.recall(wordy, site_));
  EXPECT_EQ(kept.steps.front(), StepExperience{});
  EXPECT_EQ(kept.steps.back(), first_.steps[0]);
}

TEST_F(HistoryTest, LosesNothingToRunsThatWriteAtOnce) {
  std::vector<std::future<Result<>>> runs;
  for (std::uint64_t item = 0; item < 8; ++item) {
    runs.push_back(std::async(std::launch::async, [this, item] {
      return History(file_, 1min).add(job_, site_, {.steps = {{1, {{item, 1s}}}}}, kStart);
    }));
  }
  for (auto& run : runs) {
    EXPECT_EQ(problem_of(run.get()), "no problem");
  }
  EXPECT_THAT(recall().steps.at(0).timings, SizeIs(8));
}

TEST_F(HistoryTest, SetsADamagedFileAsideOnlyToWrite) {
  add(first_);
  run_sql(file_, "UPDATE step_times SET tasks = 4");
  EXPECT_THAT(problem_of(history_.recall(job_, site_)), HasSubstr("is damaged"));
  scratch_.write("history.db", "no database at all");
  EXPECT_THAT(problem_of(history_.recall(job_, site_)), HasSubstr("is damaged"));
  add(first_);
  EXPECT_EQ(recall(), first_);
  EXPECT_EQ(scratch_.read("history.db.damaged"), "no database at all");
}

TEST_F(HistoryTest, LeavesALaterVersionAlone) {
  add(first_);
  run_sql(file_, "PRAGMA user_version = 2");
  const std::string bytes = scratch_.read("history.db");
  EXPECT_THAT(problem_of(history_.recall(job_, site_)), HasSubstr("is in format 2"));
  EXPECT_THAT(problem_of(history_.add(job_, site_, first_, kStart)), HasSubstr("is in format 2"));
  EXPECT_EQ(scratch_.read("history.db"), bytes);
}

TEST_F(HistoryTest, GivesUpOnAFileThatStaysLocked) {
  add(first_);
  sqlite3* other = nullptr;
  sqlite3_open(file_.c_str(), &other);
  sqlite3_exec(other, "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr);
  EXPECT_THAT(problem_of(history_.recall(job_, site_)), HasSubstr("open in another program"));
  EXPECT_THAT(problem_of(history_.add(job_, site_, first_, kStart)), HasSubstr("open in another program"));
  sqlite3_close(other);
  EXPECT_EQ(recall(), first_);
}

}  // namespace
}  // namespace limber::store
