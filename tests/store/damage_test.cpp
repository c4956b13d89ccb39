#include <sys/resource.h>

#include <csignal>
#include <map>
#include <random>

#include "fixtures.hpp"

namespace limber::store {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
namespace fs = std::filesystem;

using Files = std::map<std::string, std::string>;

constexpr Serial kTasksInStep = 400;
constexpr std::int64_t kResults = std::int64_t{2} * kTasksInStep;
constexpr std::uint32_t kWorkers = 8;
constexpr std::size_t kPage = 4096;

Files files_in(const testing::Scratch& folder) {
  Files files;
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    files[entry.path().filename()] = folder.read(entry.path());
  }
  return files;
}

SharedItems ligands(Serial count) {
  std::vector<std::string> cells;
  for (Serial serial = 0; serial < count; ++serial) {
    cells.push_back("ligands/" + std::to_string(serial) + ".pdbqt");
  }
  return items_of(cells);
}

AttemptRecord true_result(StepKey step, Serial serial) {
  AttemptRecord result = attempt(step, serial, serial % 3 == 0 ? Verdict::kDone : Verdict::kFailed, 2);
  result.ended = kStart + 1s * serial;
  result.outcome = {
      .code = static_cast<int>(serial % 3), .detail = "detail", .usage = {.wall = 1ms * serial}};
  return result;
}

void record_step(Journal& journal, StepKey step) {
  must(journal.list_items(step, ligands(kTasksInStep / 2), "list"));
  for (Serial first = 0; first < kTasksInStep; first += 100) {
    if (first == kTasksInStep / 2) {
      must(journal.list_items(step, ligands(kTasksInStep), "list"));
    }
    const WorkerId worker{static_cast<std::uint32_t>(must(journal.workers()).size() + 1)};
    std::vector<Record> records{
        attempt(step, first, Verdict::kRetry),
        WorkerRecord{.id = worker, .job = kJob, .pool = "local", .requested = kStart}};
    for (Serial serial = first; serial < first + 100; ++serial) {
      records.emplace_back(true_result(step, serial));
    }
    JobStatus status = must(journal.status(kJob));
    status.as_of += 1s;
    must(journal.commit(records, {&status, 1}));
  }
}

/// One job's files: as a coordinator leaves them that is killed in its second epoch, and one that ends.
struct Recorded {
  Recorded() {
    const testing::Scratch folder;
    for (const StepIndex step : {0, 1}) {
      const fs::path file = folder / "journal.db";
      Journal journal = must(step == 0 ? Journal::create(file) : Journal::open(file));
      must(journal.begin_epoch());
      record_step(journal, must(journal.save_job(kJob, two_steps(), {{"file", "x"}}, {}, kStart)).keys[step]);
      killed = files_in(folder);
    }
    closed = files_in(folder);
  }

  Files killed;
  Files closed;
};

const Recorded& recorded() {
  static const Recorded files;
  return files;
}

/// A folder with the given files.
struct Scene {
  explicit Scene(const Files& files) {
    for (const auto& [name, content] : files) {
      folder.write(name, content);
    }
  }

  Loss repair() const { return must(Journal::repair(file)).value(); }

  testing::Scratch folder;
  fs::path file = folder / "journal.db";
};

/// Resumes the job, checks that each result is a true one, and counts them.
std::int64_t true_results(Journal& journal) {
  EXPECT_EQ(must(journal.settings(kJob)), (Settings{{"file", "x"}}));
  EXPECT_GT(must(journal.begin_epoch()), 2);
  for (const StepKey step : must(journal.save_job(kJob, two_steps(), {}, {}, kStart)).keys) {
    must(journal.list_items(step, ligands(kTasksInStep), "list"));
  }
  std::int64_t count = 0;
  for (const TaskReport& task : all_tasks(journal)) {
    if (task.attempt.verdict != Verdict::kRetry) {
      EXPECT_EQ(task.attempt, true_result(static_cast<StepKey>(task.step_index + 1), task.position));
      ++count;
    }
  }
  return count;
}

void expect_repaired(const Scene& scene, const Files& damaged, const Loss& loss) {
  EXPECT_TRUE(scene.folder.read(loss.original) == damaged.at("journal.db"));
  if (damaged.contains("journal.db-wal")) {
    EXPECT_TRUE(scene.folder.read(loss.original.string() + "-wal") == damaged.at("journal.db-wal"));
  }
  EXPECT_FALSE(must(Journal::repair(scene.file)).has_value());
  Journal journal = must(Journal::open(scene.file));
  const TaskCounts counts = must(journal.status(kJob)).tasks();
  EXPECT_LE(counts.done + counts.failed, loss.results_kept);
  EXPECT_EQ(true_results(journal), loss.results_kept);
  EXPECT_EQ(loss.results_lost, kResults - loss.results_kept);
  const std::vector<WorkerRecord> workers = must(journal.workers());
  EXPECT_EQ(workers.size(), kWorkers);
  for (const WorkerRecord& worker : workers) {
    EXPECT_TRUE(worker.ended && !worker.why_ended.empty() &&
                worker.gone == worker.pool.starts_with("manual"));
  }
}

/// "sound", "repaired" or "lost", with all that must hold in that case checked.
std::string outcome_of(const Files& damaged) {
  const Scene scene(damaged);
  if (Result<Journal> journal = Journal::open(scene.file)) {
    std::ignore = journal->tasks({.job = kJob});
  } else {
    EXPECT_THAT(problem_of(journal), AllOf(HasSubstr("is damaged"), HasSubstr("800 results")));
  }
  const Result<std::optional<Loss>> repaired = Journal::repair(scene.file);
  if (repaired && repaired->has_value()) {
    expect_repaired(scene, damaged, **repaired);
    return "repaired";
  }
  EXPECT_TRUE(files_in(scene.folder) == damaged);
  if (!repaired) {
    EXPECT_THAT(problem_of(repaired), AllOf(HasSubstr("beyond repair"), HasSubstr("800 results")));
    return "lost";
  }
  Journal journal = must(Journal::open(scene.file));
  EXPECT_EQ(true_results(journal), kResults);
  return "sound";
}

void zero(std::string& bytes, std::size_t first, std::size_t count) {
  count = std::min(count, bytes.size() - first);
  bytes.replace(first, count, count, '\0');
}

Files with_half_a_log() {
  Files files = recorded().killed;
  files["journal.db-wal"].resize(files["journal.db-wal"].size() / 2);
  return files;
}

TEST(Damage, NeverPassesForWork) {
  std::mt19937 random(31);
  std::map<std::string, int> outcomes;
  for (int round = 0; round < 96 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Files files = round % 3 == 0 ? recorded().closed : recorded().killed;
    std::string& bytes = files[round % 3 == 2 ? "journal.db-wal" : "journal.db"];
    const std::size_t first = random() % bytes.size();
    if (round % 4 == 0) {
      bytes.resize(first);
    } else {
      zero(bytes, first, std::size_t{1} << (random() % 15));
    }
    ++outcomes[outcome_of(files)];
  }
  EXPECT_GT(outcomes["repaired"], 4 * outcomes["lost"]);
  EXPECT_GT(outcomes["sound"], 0);
}

TEST(Damage, IsNotWhatAKilledCoordinatorLeaves) {
  EXPECT_EQ(outcome_of(recorded().killed), "sound");
}

TEST(Damage, CostsOnlyTheResultsThatItTouched) {
  Files files = recorded().closed;
  std::string& bytes = files["journal.db"];
  const std::size_t row = bytes.find("detail", bytes.size() / 2);
  zero(bytes, row, 3);
  EXPECT_EQ(Scene(files).repair().results_lost, 1);
  zero(bytes, row / kPage * kPage, kPage);
  EXPECT_LT(Scene(files).repair().results_lost.value(), 100);
}

TEST(Damage, SaysWhatIsWrong) {
  const Scene scene(with_half_a_log());
  EXPECT_THAT(
      problem_of(Journal::open(scene.file)),
      ::testing::MatchesRegex("the journal /.*/journal.db is damaged: it ends [0-9] commits early; it had "
                              "recorded 800 results, and is left untouched; `limber resume` saves what "
                              "can be read"));
}

TEST(Damage, LeavesHopelessFilesAlone) {
  std::string headless = recorded().closed.at("journal.db");
  zero(headless, 0, kPage);
  for (const std::string& content :
       {std::string(), std::string("x"), std::string(2 * kPage, 'x'), headless}) {
    Files files = recorded().closed;
    files["journal.db"] = content;
    EXPECT_EQ(outcome_of(files), "lost");
  }
  Files emptied = recorded().killed;
  emptied["journal.db"] = "";
  EXPECT_EQ(outcome_of(emptied), "lost");
}

TEST(Damage, ReportsAMissingJournal) {
  const Scene empty({});
  EXPECT_THAT(problem_of(Journal::open(empty.file)), HasSubstr("journal.db is missing; start"));
  EXPECT_TRUE(fs::is_empty(empty.folder.path()));
  const Scene scene(recorded().closed);
  fs::remove(scene.file);
  EXPECT_THAT(problem_of(Journal::repair(scene.file)), HasSubstr("is missing, and with it 800 results"));
}

TEST(Damage, CannotBeMeasuredWithoutTheTally) {
  Files files = recorded().closed;
  files["journal.db-tally"][8] ^= 1;
  EXPECT_EQ(outcome_of(files), "sound");
  files["journal.db"].resize(files["journal.db"].size() - kPage);
  const Scene scene(files);
  const Loss loss = scene.repair();
  EXPECT_EQ(loss.results_lost, std::nullopt);
  Journal journal = must(Journal::open(scene.file));
  EXPECT_EQ(true_results(journal), loss.results_kept);
}

TEST(Repair, ReusesNoStepKeyAndEndsWorkersWhenTheJobWasLastSeen) {
  const Scene scene(recorded().closed);
  must(must(Journal::open(scene.file)).save_job(kJob, two_steps(), {}, {.from = 0}, kStart));
  scene.folder.write("journal.db", recorded().closed.at("journal.db"));
  EXPECT_EQ(scene.repair().results_lost, 0);
  Journal journal = must(Journal::open(scene.file));
  EXPECT_EQ(must(journal.workers()).front().ended, kStart + 8s);
  EXPECT_EQ(must(journal.save_job(kJob, two_steps(), {}, {.from = 0}, kStart)).keys[0], StepKey{5});
}

TEST(Repair, KeepsEveryOriginal) {
  const Scene scene(with_half_a_log());
  const fs::path first = scene.repair().original;
  fs::resize_file(scene.file, fs::file_size(scene.file) - 1);
  EXPECT_NE(scene.repair().original, first);
  EXPECT_TRUE(scene.folder.read(first) == recorded().killed.at("journal.db"));
}

TEST(Repair, IsCompletedAfterACrash) {
  const Scene whole(with_half_a_log());
  const std::int64_t kept = whole.repair().results_kept;
  for (const int renamed : {0, 1, 2}) {
    const Scene scene(with_half_a_log());
    fs::copy_file(whole.file, scene.folder / "journal.db.repaired");
    if (renamed >= 1) {
      fs::rename(scene.folder / "journal.db-wal", scene.folder / "journal.db.damaged-wal");
    }
    if (renamed >= 2) {
      fs::rename(scene.file, scene.folder / "journal.db.damaged");
    }
    Journal journal = must(Journal::open(scene.file));
    EXPECT_EQ(true_results(journal), kept);
    EXPECT_TRUE(scene.folder.read("journal.db.damaged-wal") == with_half_a_log().at("journal.db-wal"));
  }
}

/// Stands in for a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t size) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{.rlim_cur = size, .rlim_max = before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST(FullDisk, IsNamedAndLosesNoCommit) {
  const Scene scene(recorded().closed);
  std::string problem;
  std::size_t workers = kWorkers;
  {
    const FileSizeLimit limit(fs::file_size(scene.file) + 100);
    Journal journal = must(Journal::open(scene.file));
    while (problem.empty()) {
      const Record worker =
          WorkerRecord{.id = static_cast<WorkerId>(workers + 1), .host = std::string(kPage, 'x')};
      const Result<> committed = journal.commit({&worker, 1}, {});
      workers += committed ? 1 : 0;
      problem = committed ? "" : problem_of(committed);
    }
  }
  EXPECT_EQ(problem, "cannot write " + scene.file.string() + ": file too large");
  EXPECT_FALSE(must(Journal::repair(scene.file)).has_value());
  Journal journal = must(Journal::open(scene.file));
  EXPECT_GT(workers, kWorkers);
  EXPECT_EQ(must(journal.workers()).size(), workers);
  EXPECT_EQ(true_results(journal), kResults);
}

TEST(FullDisk, StopsARepairWithTheFilesAsTheyWere) {
  const Scene scene(with_half_a_log());
  const std::string problem = [&] {
    const FileSizeLimit limit(2 * kPage);
    return problem_of(Journal::repair(scene.file));
  }();
  EXPECT_THAT(problem, HasSubstr("file too large"));
  EXPECT_TRUE(files_in(scene.folder) == with_half_a_log());
}

}  // namespace
}  // namespace limber::store
