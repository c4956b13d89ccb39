#include <cstdlib>
#include <future>
#include <set>

#include "fixtures.hpp"
#include "store/output_file.hpp"
#include "store/state_folder.hpp"

namespace limber::store {
namespace {

using ::testing::HasSubstr;
namespace fs = std::filesystem;

/// Sets an environment variable, and puts back what it was.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) {
      before_ = before;
    }
    setenv(name, value, 1);
  }
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST(StateFolder, IsTheFirstThatIsNamed) {
  const auto located = [](const char* option, const char* state, const char* xdg, const char* home) {
    const std::array<Variable, 3> set{{{"LIMBER_STATE", state}, {"XDG_STATE_HOME", xdg}, {"HOME", home}}};
    const Result<StateFolder> folder = StateFolder::locate(option);
    return folder ? folder->path().string() : problem_of(folder);
  };
  EXPECT_EQ(located("here", "/s", "/x", "/h"), fs::current_path() / "here");
  EXPECT_EQ(located("", "/s", "/x", "/h"), "/s");
  EXPECT_EQ(located("", "", "/x", "/h"), "/x/limber");
  EXPECT_EQ(located("", "", "relative", "/h"), "/h/.local/state/limber");
  EXPECT_THAT(located("", "", "", ""), HasSubstr("HOME is not set"));
}

TEST(StateFolder, GivesEachJobItsOwnPrivateFolder) {
  const testing::Scratch scratch;
  const StateFolder state = must(StateFolder::locate(scratch / "a/../state/"));
  std::array<std::future<JobFolder>, 12> jobs;
  for (auto& job : jobs) {
    job = std::async(std::launch::async, [&] { return must(state.create_job()); });
  }
  std::set<fs::path> folders;
  for (auto& job : jobs) {
    folders.insert(job.get().path);
  }
  EXPECT_EQ(folders.size(), 12);
  EXPECT_TRUE(folders.contains(scratch / "state/jobs/12"));
  for (const char* folder : {"state", "state/jobs", "state/jobs/1"}) {
    EXPECT_EQ(fs::status(scratch / folder).permissions(), fs::perms::owner_all);
  }
  EXPECT_THAT(problem_of(must(StateFolder::locate(scratch.write("file", ""))).create_job()),
              HasSubstr("file/jobs: not a directory; choose another state folder"));
}

TEST(StateFolder, FindsJobs) {
  const testing::Scratch scratch;
  const StateFolder state = must(StateFolder::locate(scratch.path()));
  EXPECT_THAT(problem_of(state.find_job("last")), HasSubstr("there are no jobs yet"));
  scratch.write("jobs/9/journal.db", "");
  scratch.write("jobs/10/journal.db", "");
  EXPECT_EQ(must(state.create_job()).id, JobId{11});
  EXPECT_EQ(must(state.find_job("last")).id, JobId{10});
  EXPECT_EQ(must(state.find_job("9")).path, scratch / "jobs/9");
  EXPECT_EQ(problem_of(state.find_job("3")),
            "there is no job 3 in " + scratch.path().string() + "; the newest is job 10");
  for (const char* name : {"", "-1", "9x", "../9", "99999999999"}) {
    EXPECT_THAT(problem_of(state.find_job(name)), HasSubstr("is not a job id")) << name;
  }
}

TEST(CoordinatorLock, HasOneHolder) {
  const testing::Scratch scratch;
  const JobFolder job{.id = kJob, .path = scratch.path()};
  EXPECT_FALSE(CoordinatorLock::is_held(job));
  std::optional<CoordinatorLock> lock = must(CoordinatorLock::take(job));
  EXPECT_FALSE(must(CoordinatorLock::take(job)).has_value());
  EXPECT_TRUE(CoordinatorLock::is_held(job));
  lock.reset();
  EXPECT_FALSE(CoordinatorLock::is_held(job));
  EXPECT_TRUE(must(CoordinatorLock::take(job)).has_value());
}

TEST(OutputFile, ReadsBackEachStretch) {
  const testing::Scratch scratch;
  const fs::path file = scratch / "output";
  EXPECT_THAT(problem_of(OutputFile::open(file, OutputFile::Access::kRead)), HasSubstr("no such file"));
  const std::string large(kMiB, 'x');
  auto output = must(OutputFile::open(file, OutputFile::Access::kAppend));
  const Bytes first = output->reserve(3);
  must(output->write(output->reserve(kMiB), large));
  must(output->write(first, "abc"));
  must(output->sync());
  EXPECT_EQ(must(OutputFile::open(file, OutputFile::Access::kAppend))->reserve(1), kMiB + 3);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  output = must(OutputFile::open(file, OutputFile::Access::kRead));
  std::string text;
  const auto append = [&](std::string_view piece) -> Result<> {
    EXPECT_LT(piece.size(), kMiB);
    text += piece;
    return {};
  };
  must(output->read(1, kMiB + 2, append));
  EXPECT_TRUE(text == "bc" + large);
  EXPECT_THAT(problem_of(output->read(kMiB, 4, append)), HasSubstr("is cut short"));
  EXPECT_EQ(problem_of(output->read(0, 1, [](std::string_view) -> Result<> { return fail("stop"); })),
            "stop");
}

}  // namespace
}  // namespace limber::store
