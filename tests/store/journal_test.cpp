#include <future>
#include <optional>
#include <set>

#include "fixtures.hpp"

namespace limber::store {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
namespace fs = std::filesystem;

class JournalTest : public ::testing::Test {
 protected:
  SavedSteps save(const Job& job, const Rerun& rerun = {}) {
    return must(journal_->save_job(kJob, job, {}, rerun, kStart));
  }
  Listing list(StepKey step, const std::vector<std::string>& cells, const std::string& source = "list") {
    return must(journal_->list_items(step, items_of(cells), source));
  }
  void reopen() {
    journal_.reset();
    journal_ = must(Journal::open(file_));
  }
  std::string names(const TaskQuery& query) {
    std::string text;
    for (const TaskReport& task : all_tasks(*journal_, query)) {
      text += task_name(task.step, task.position) + task.item + std::to_string(task.attempt.number) + " ";
    }
    return text;
  }

  testing::Scratch scratch_;
  fs::path file_ = scratch_ / "journal.db";
  std::optional<Journal> journal_ = must(Journal::create(file_));
  StepKey dock_ = save(two_steps()).keys[0];
  StepKey score_ = save(two_steps()).keys[1];
};

TEST_F(JournalTest, KeepsSettingsStatusAndEpochsOfSeveralJobs) {
  const Settings settings{{"words", "a\0\xff"s}, {"empty", ""}};
  const StepKey other = must(journal_->save_job(JobId{8}, two_steps(), settings, {}, kStart)).keys[0];
  EXPECT_GT(other, score_);
  const JobStatus fresh{.id = kJob,
                        .name = "screening",
                        .steps = {{dock_, "dock"}, {score_, "score"}},
                        .started = kStart,
                        .as_of = kStart};
  EXPECT_EQ(must(journal_->status(kJob)), fresh);
  EXPECT_EQ(must(journal_->begin_epoch()), 1);

  const JobStatus later{.id = kJob,
                        .name = "screening",
                        .state = JobState::kFailed,
                        .policy = "queue",
                        .steps = {{dock_, "dock", {1, 2, 3, 4, 5}}, {score_, "score", {}, "no such file"}},
                        .started = kStart,
                        .as_of = kStart + 9s,
                        .elapsed = 8s,
                        .bill = {{410'000}, 20s, 3, 4}};
  must(journal_->commit({}, {&fresh, 1}));
  must(journal_->commit({}, {&later, 1}));
  reopen();
  save(two_steps());
  EXPECT_EQ(must(journal_->status(kJob)), later);
  EXPECT_EQ(must(journal_->settings(JobId{8})), settings);
  EXPECT_THAT(must(journal_->settings(kJob)), IsEmpty());
  EXPECT_EQ(must(journal_->begin_epoch()), 2);
  EXPECT_THAT(problem_of(journal_->status(JobId{9})), HasSubstr("has no job 9"));
}

TEST_F(JournalTest, KeepsTheLastRecordOfEachWorker) {
  const auto fields = [](const WorkerRecord& w) {
    return std::tie(w.id, w.job, w.pool, w.provider, w.provider_id, w.host, w.type.name, w.type.size,
                    w.type.hourly_price, w.type.speed_thousandths, w.billing.from, w.billing.unit,
                    w.billing.minimum, w.lease, w.requested, w.ready, w.ended, w.refused, w.gone,
                    w.why_requested, w.why_ended);
  };
  const WorkerRecord bare{.id = WorkerId{1}};
  const WorkerRecord full{WorkerId{2},
                          kJob,
                          "cloud",
                          "local",
                          "123",
                          "node",
                          {"big", {4, kGiB}, {240'000}, 1500},
                          {Billing::From::kStart, 1h, 60s},
                          5min,
                          kStart,
                          kStart + 1s,
                          kStart + 2s,
                          true,
                          true,
                          "busy",
                          "idle"};
  commit(*journal_, {WorkerRecord{.id = WorkerId{2}}, bare, full});
  reopen();
  const std::vector<WorkerRecord> workers = must(journal_->workers());
  ASSERT_EQ(workers.size(), 2);
  EXPECT_TRUE(fields(workers[0]) == fields(bare));
  EXPECT_TRUE(fields(workers[1]) == fields(full));
}

TEST_F(JournalTest, KeepsOnlyTheFirstResultAndCountsASetbackOnce) {
  list(dock_, {"a", "b", "c"});
  const Outcome outcome{Ending::kIncomplete, 3, "no \0\xff"s, {4s, 3s, kMiB}, {5, 6, 7, true}};
  const AttemptRecord first{{dock_, 0}, 2, Verdict::kFailed, WorkerId{3}, kStart, outcome, kGiB};
  AttemptRecord outgrown = attempt(dock_, 1, Verdict::kRerun, 2);
  outgrown.raised_memory = kGiB;
  AttemptRecord late = attempt(dock_, 2);
  late.outcome.usage.wall = 6s;
  commit(*journal_, {first, attempt(dock_, 0), attempt(dock_, 1, Verdict::kRetry), outgrown});
  commit(*journal_, {attempt(dock_, 1, Verdict::kRetry), attempt(dock_, 2, Verdict::kRerun), late});
  reopen();

  const Listing listing = list(dock_, {"a", "b", "c"});
  EXPECT_THAT(listing.serials, IsEmpty());
  EXPECT_THAT(listing.failed, ElementsAre(0));
  EXPECT_THAT(listing.done, ElementsAre(2));
  EXPECT_THAT(listing.setbacks, ElementsAre(Pair(1, Setbacks{2, 1, kGiB})));
  EXPECT_EQ(listing.mean_wall, 6s);
  EXPECT_EQ(all_tasks(*journal_).front().attempt, first);
}

TEST_F(JournalTest, GivesFailedTasksTheirRetriesAgain) {
  list(dock_, {"a", "b", "c"});
  commit(*journal_, {attempt(dock_, 0, Verdict::kRetry), attempt(dock_, 0, Verdict::kFailed, 2),
                     attempt(dock_, 1), attempt(dock_, 2, Verdict::kRetry)});
  EXPECT_THAT(save(two_steps(), {.failed = true}).restarted, IsEmpty());
  reopen();
  const Listing listing = list(dock_, {"a", "b", "c"});
  EXPECT_THAT(listing.failed, IsEmpty());
  EXPECT_THAT(listing.setbacks, ElementsAre(Pair(0, Setbacks{2, 0}), Pair(2, Setbacks{1, 1})));
  commit(*journal_, {attempt(dock_, 0, Verdict::kDone, 3)});
  EXPECT_THAT(list(dock_, {"a", "b", "c"}).done, ElementsAre(0, 1));
}

TEST_F(JournalTest, RestartsAChangedStepButRemembersItsItems) {
  list(dock_, {"a"}, "-");
  commit(*journal_, {attempt(dock_, 0)});
  Job edited = two_steps();
  edited.steps[0].recipe.run = {"other"};
  const SavedSteps saved = save(edited);
  EXPECT_THAT(saved.keys, ElementsAre(StepKey{3}, StepKey{4}));
  EXPECT_THAT(saved.restarted, ElementsAre(0));
  EXPECT_THAT(all_tasks(*journal_), IsEmpty());
  EXPECT_EQ(*must(journal_->earlier_items(kJob, "dock", "-")), *items_of({"a"}));
  EXPECT_EQ(must(journal_->earlier_items(kJob, "dock", "file")), nullptr);
  EXPECT_EQ(must(journal_->earlier_items(kJob, "score", "-")), nullptr);
  EXPECT_THAT(list(saved.keys[0], {"a"}, "-").done, IsEmpty());
  EXPECT_THAT(save(two_steps()).keys, ElementsAre(StepKey{5}, StepKey{6}));
}

TEST_F(JournalTest, KeepsAStepThatIsPutBackUnlessItsParentRestarted) {
  Job shorter = two_steps();
  shorter.steps.pop_back();
  save(shorter);
  EXPECT_EQ(must(journal_->status(kJob)).steps.size(), 1);
  EXPECT_EQ(save(two_steps()).keys[1], score_);
  save(shorter, {.from = 0});
  EXPECT_NE(save(two_steps()).keys[1], score_);
}

TEST_F(JournalTest, MatchesFinishedWorkInEditedLists) {
  list(dock_, {"a", "b", "a"});
  commit(*journal_, {attempt(dock_, 0), attempt(dock_, 1)});
  const Listing second = list(dock_, {"new", "a", "a"});
  EXPECT_THAT(second.serials, ElementsAre(3, 0, 2));
  EXPECT_THAT(second.done, ElementsAre(1));
  commit(*journal_, {attempt(dock_, 3)});
  EXPECT_THAT(list(dock_, {"b", "other", "new"}).done, ElementsAre(0, 2));
  reopen();
  EXPECT_EQ(names({.job = kJob}), "dock[1]b1 dock[3]new1 ");
  list(dock_, {"new", "a", "a"});
  list(dock_, {"new", "a", "a"});
  reopen();
  EXPECT_EQ(names({.job = kJob}), "dock[1]new1 dock[2]a1 ");
  journal_.reset();
  EXPECT_EQ(run_sql(file_, "SELECT count(*) FROM listings"), "3");
}

TEST_F(JournalTest, StoresEveryShapeOfItems) {
  Table large{.width = 2};
  for (int cell = 0; cell < 200'000; ++cell) {
    large.add_cell("\xff" + std::to_string(cell));
  }
  for (const Items& items : {Items{}, *items_of({}), Items{.sources = {large}, .columns = {"x", "y"}},
                             Items{.sources = {Range{-5, -2, 3, 4}, Range{.count = 2}}}}) {
    must(journal_->list_items(dock_, std::make_shared<const Items>(items), "any"));
    reopen();
    EXPECT_TRUE(*must(journal_->earlier_items(kJob, "dock", "any")) == items);
  }
}

TEST_F(JournalTest, SelectsTasks) {
  list(dock_, {"a", "b", "c", "d", "e"});
  list(score_, {"x"});
  AttemptRecord printed = attempt(dock_, 4);
  printed.outcome.output.stderr_size = 1;
  commit(*journal_,
         {attempt(dock_, 0), attempt(dock_, 1, Verdict::kRetry, 2), attempt(dock_, 1, Verdict::kRerun),
          attempt(dock_, 3, Verdict::kFailed), printed, attempt(score_, 0)});
  EXPECT_EQ(names({.job = kJob, .limit = 2}), "dock[1]a1 dock[2]b2 dock[4]d1 dock[5]e1 score[1]x1 ");
  EXPECT_EQ(names({.job = kJob, .failed_only = true}), "dock[4]d1 ");
  EXPECT_EQ(names({.job = kJob, .skip_silent = true}), "dock[2]b2 dock[4]d1 dock[5]e1 ");
  EXPECT_EQ(names({.job = kJob, .step = "score"}), "score[1]x1 ");
  EXPECT_EQ(names({.job = kJob, .step = "dock", .position = 2}), "");
  EXPECT_EQ(names({.job = kJob, .position = 0, .limit = 1}), "dock[1]a1 score[1]x1 ");
  EXPECT_EQ(problem_of(journal_->tasks({.job = kJob, .step = "dok"})),
            "job 7 has no step \"dok\"; did you mean \"dock\"?");
  EXPECT_EQ(problem_of(journal_->tasks({.job = kJob, .step = "dock", .position = 5})),
            "job 7 has no task dock[6]: that step has 5 tasks");
}

TEST_F(JournalTest, KeepsAPageWithinAMessage) {
  list(dock_, std::vector(100, std::string(60'000, 'x')));
  std::vector<Record> records;
  for (Serial serial = 0; serial < 100; ++serial) {
    records.emplace_back(attempt(dock_, serial));
  }
  commit(*journal_, records);
  EXPECT_LT(must(journal_->tasks({.job = kJob})).size(), 40);
  EXPECT_EQ(all_tasks(*journal_).size(), 100);
}

TEST_F(JournalTest, WritesNothingOfACommitThatFails) {
  list(dock_, {"a"});
  const std::vector<Record> records{attempt(dock_, 0)};
  const std::vector<JobStatus> statuses{{.id = kJob, .steps = {{dock_, "dock", {.done = 1}}}},
                                        {.id = JobId{9}}};
  EXPECT_FALSE(journal_->commit(records, statuses));
  EXPECT_THAT(all_tasks(*journal_), IsEmpty());
  must(journal_->commit(records, {statuses.data(), 1}));
  reopen();
  EXPECT_EQ(must(journal_->status(kJob)).tasks().done, 1);
}

TEST_F(JournalTest, OpenersWaitForEachOther) {
  const auto use = [&] {
    for (int round = 0; round < 3; ++round) {
      EXPECT_FALSE(must(Journal::repair(file_)).has_value());
      must(must(Journal::open(file_)).begin_epoch());
    }
  };
  std::array<std::future<void>, 4> users;
  for (auto& user : users) {
    user = std::async(std::launch::async, use);
  }
  journal_.reset();
  for (auto& user : users) {
    user.get();
  }
  reopen();
  EXPECT_EQ(must(journal_->begin_epoch()), 13);
}

TEST_F(JournalTest, HasOnlyPrivateFilesAndNoSharedMemory) {
  std::set<std::string> files;
  for (const auto& entry : fs::directory_iterator(scratch_.path())) {
    files.insert(entry.path().filename());
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
  EXPECT_THAT(files, ElementsAre("journal.db", "journal.db-tally", "journal.db-wal"));
  journal_.reset();
  EXPECT_FALSE(fs::exists(scratch_ / "journal.db-wal"));
  EXPECT_THAT(problem_of(Journal::create(file_)), HasSubstr("file exists"));
}

// If one of these changes, journals that users already have no longer open.
TEST_F(JournalTest, WritesFormatOne) {
  must(journal_->save_job(kJob, two_steps(), {{"name", "value"}}, {}, kStart));
  must(journal_->list_items(dock_,
                            std::make_shared<const Items>(
                                Items{.sources = {Range{1, 2, 3, 4}, Table{1, "ab", {2}}}, .columns = {"c"}}),
                            "-"));
  journal_.reset();
  EXPECT_EQ(run_sql(file_, "PRAGMA application_id"), "1280131658");
  EXPECT_EQ(run_sql(file_, "PRAGMA user_version"), "1");
  EXPECT_EQ(run_sql(file_, "SELECT crc FROM settings"), "891056333");
  EXPECT_EQ(run_sql(file_, "SELECT crc FROM chunks"), "1673197975");
  EXPECT_EQ(scratch_.read("journal.db")[100], 0x0d) << "the schema must fit in the first page";
}

TEST_F(JournalTest, RefusesALaterFormatAndLeavesItAlone) {
  journal_.reset();
  run_sql(file_, "PRAGMA user_version = 2");
  const std::string before = scratch_.read("journal.db");
  const std::string message = "the journal " + file_.string() +
                              " is in format 2, and this Limber reads up to format 1; use the later release "
                              "that wrote it";
  EXPECT_EQ(problem_of(Journal::open(file_)), message);
  EXPECT_EQ(problem_of(Journal::repair(file_)), message);
  EXPECT_TRUE(scratch_.read("journal.db") == before);
}

TEST_F(JournalTest, KeepsTheGoalFromTheStartAndAmendsSettings) {
  const Goal goal{kStart + 1h, Money{}, Prefer::kCost};
  must(journal_->save_job(kJob, two_steps(), {{"a", "1"}}, {}, kStart, goal));
  must(journal_->amend_settings(kJob, {{"a", "2"}, {"b", "3"}}));
  reopen();
  JobStatus status = must(journal_->status(kJob));
  EXPECT_EQ(status.goal, goal);
  EXPECT_THAT(must(journal_->settings(kJob)), ElementsAre(Pair("a", "2"), Pair("b", "3")));

  status.state = JobState::kOverBudget;
  status.goal.deadline.reset();
  status.deadline_met = false;
  status.cost_to_finish = Money{1};
  status.budget_to_finish = Money{2};
  must(journal_->commit({}, {&status, 1}));
  reopen();
  EXPECT_EQ(must(journal_->status(kJob)), status);
}

TEST_F(JournalTest, KeepsTheLatestDecisionsOfEachJob) {
  const DecisionRecord other{JobId{8}, kStart, "cloud", -1, 2, "idle"};
  std::vector<Record> records{other};
  for (int size = 1; size <= Journal::kMostDecisions + 2; ++size) {
    records.emplace_back(DecisionRecord{.job = kJob, .size = size});
  }
  std::get<DecisionRecord>(records.back()).why = std::string(kMiB, 'x');
  commit(*journal_, records);
  reopen();
  const std::vector<DecisionRecord> kept = must(journal_->decisions(kJob));
  ASSERT_EQ(kept.size(), Journal::kMostDecisions + 1);
  EXPECT_EQ(kept[0].why, "no longer kept: 2 earlier decisions");
  EXPECT_EQ(kept[1].size, 3);
  EXPECT_EQ(kept.back().why.size(), Journal::kLongestReason);
  EXPECT_THAT(must(journal_->decisions(other.job)), ElementsAre(other));
}

}  // namespace
}  // namespace limber::store
