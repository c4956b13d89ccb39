#include <fcntl.h>
#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "bench.hpp"
#include "worker/memory.hpp"
#include "worker/process.hpp"

namespace limber::worker {
namespace {

namespace fs = std::filesystem;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Tasks = Bench;

/// A process that nobody reaps stays as a zombie.
bool is_gone(const std::string& id) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(std::stoi(id)) + "/stat"), status);
  return status.empty() || status.find(") Z") != std::string::npos;
}

void make_executable(const fs::path& file) {
  fs::permissions(file, fs::perms::owner_all);
}

TEST_F(Tasks, ReportHowTheyEndedAndWhatTheyPrinted) {
  const Ran failed = run(shell("cat; echo out; echo err >&2; exit 3"));
  EXPECT_EQ(failed.outcome.ending, Ending::kExited);
  EXPECT_EQ(failed.outcome.code, 3);
  EXPECT_EQ(failed.out, "out\n");
  EXPECT_EQ(failed.err, "err\n");

  const Outcome killed = run(shell("kill -USR1 $$")).outcome;
  EXPECT_EQ(killed.ending, Ending::kSignalled);
  EXPECT_EQ(killed.code, SIGUSR1);
}

TEST_F(Tasks, InheritNoDescriptorsAndNoSignalHandling) {
  const Descriptor leaked(open("/dev/null", O_RDONLY));
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_EQ(run(shell("ls /proc/$$/fd; :")).out, "0\n1\n2\n50\n");
  EXPECT_EQ(run(direct({"grep", "-cE", "^Sig(Blk|Ign):.0+$", "/proc/self/status"})).out, "2\n");
  std::signal(SIGPIPE, before);
}

TEST_F(Tasks, SeeEachVariableOnce) {
  for (const char* name : {"LIMBER_TEST_KEPT", "LIMBER_TEST_SET", "LIMBER_ITEM"}) {
    setenv(name, "inherited", 1);
  }
  Recipe recipe = direct(
      {"grep", "-zE", "^(LIMBER_(TEST_.*|JOB|STEP|TASK|ITEM|ATTEMPT|CPUS)|PWD)=", "/proc/self/environ"});
  recipe.env = {{"LIMBER_TEST_SET", "{2}"}, {"LIMBER_JOB", "mine"}};
  recipe.workdir = "work/../{1}";
  std::istringstream printed(run(recipe, {"a", "b"}).out);
  std::vector<std::string> variables;
  for (std::string entry; std::getline(printed, entry, '\0');) {
    variables.push_back(entry);
  }
  EXPECT_THAT(variables, ::testing::UnorderedElementsAre(
                             "LIMBER_TEST_KEPT=inherited", "LIMBER_TEST_SET=b", "LIMBER_JOB=7",
                             "LIMBER_STEP=dock", "LIMBER_TASK=dock[5]", "LIMBER_ITEM=a b", "LIMBER_ATTEMPT=2",
                             "LIMBER_CPUS=3", "PWD=" + (scratch_ / "a").string()));
}

TEST_F(Tasks, FindProgramsByTheirOwnPathAndFolder) {
  scratch_.write("work/first/tool", "echo not executable\n");
  make_executable(scratch_.write("work/second/tool", "echo found \"$1\"\n"));
  Recipe recipe = direct({"tool", "{}"});
  recipe.workdir = "work";
  recipe.env = {{"PATH", "/nowhere:first:second"}};
  EXPECT_EQ(run(recipe, {"a b"}).out, "found a b\n");
  recipe.run = {"second/tool", "c"};
  EXPECT_EQ(run(recipe).out, "found c\n");
}

TEST_F(Tasks, SayWhyTheyCouldNotStart) {
  scratch_.write("plain-file", "");
  make_executable(scratch_.write("windows", "#!/bin/sh\r\n"));
  const std::vector<std::pair<Recipe, std::string>> cases{
      {shell("no-such-program"), "there is no program \"no-such-program\" on the PATH"},
      {shell("windows"), "write \"./windows\""},
      {shell("./absent"), "there is no program \"./absent\" in"},
      {shell("./plain-file"), "is not executable; run chmod +x"},
      {shell("./windows"), "the interpreter of \"./windows\" is missing"},
      {direct({"true", std::string(4 * kMiB, 'x')}), "Argument list too long"},
      {{.run = {":"}, .folder = scratch_ / "gone"}, "cannot enter the folder"},
      {{.run = {":"}, .workdir = "plain-file/below"}, "cannot create the folder"},
      {{.run = {":"}, .stdout_path = "."}, "cannot write"},
      {{.run = {":"}, .inputs = {"plain-*", "*.txt"}}, "the input \"*.txt\" is missing"},
  };
  for (const auto& [recipe, detail] : cases) {
    const Outcome outcome = run(recipe).outcome;
    EXPECT_EQ(outcome.ending, Ending::kCouldNotStart) << detail;
    EXPECT_THAT(outcome.detail, HasSubstr(detail));
  }
}

TEST_F(Tasks, WriteStreamsToFilesBesideTheJob) {
  Recipe recipe = shell("echo a; echo b >&2; echo c");
  recipe.workdir = "work";
  recipe.stdout_path = "logs/{}.txt";
  EXPECT_EQ(run(recipe, {"x"}).err, "b\n");
  EXPECT_EQ(scratch_.read("logs/x.txt"), "a\nc\n");
  recipe.stderr_path = "./logs/{}.txt";
  EXPECT_EQ(run(recipe, {"x"}).outcome.output.size(), 0);
  EXPECT_EQ(scratch_.read("logs/x.txt"), "a\nb\nc\n");
}

TEST_F(Tasks, AreIncompleteWithoutTheirOutputs) {
  Recipe recipe = shell("mkdir out/{}/p1 && touch out/{}/p1/r 'a[1]'");
  recipe.folder = scratch_.write("odd [folder]/job.yaml", "").parent_path();
  recipe.outputs = {"out/{}/p*/r", "a[1]", "out/{}"};
  EXPECT_EQ(to_text(run(recipe, {"[x]"}).outcome), to_text(Outcome{}));

  recipe.run = {"true"};
  const Outcome missing = run(recipe, {"*"}).outcome;
  EXPECT_EQ(missing.ending, Ending::kIncomplete);
  EXPECT_EQ(missing.detail, "the output \"out/*/p*/r\" is missing");
  recipe.run = {"false"};
  EXPECT_EQ(run(recipe, {"*"}).outcome.ending, Ending::kExited);
}

TEST_F(Tasks, AreSignalledAsAGroup) {
  const AttemptId id = start(shell("sleep 1000 & echo $! > child; wait"));
  await_file("child");
  runner_.signal({id, pilot::Signal::Kind::kTerminate});
  EXPECT_EQ(await(id).outcome.code, SIGTERM);
  run_until([&] { return is_gone(scratch_.read("child")); });
}

TEST_F(Tasks, TakeTheRestOfTheirGroupWithThem) {
  const AttemptId silent = start(shell("sleep 1000 > /dev/null 2>&1 & echo $!"));
  const AttemptId holding_pipes = start(shell("sleep 1000 & echo $!"));
  for (const AttemptId id : {silent, holding_pipes}) {
    const Ran ran = await(id);
    EXPECT_TRUE(ran.outcome.ok());
    run_until([&] { return is_gone(ran.out); });
  }
}

TEST_F(Tasks, KeepOutputThatComesAfterTheFirstProcessEnded) {
  EXPECT_EQ(run(shell("(while kill -0 $$ 2> /dev/null; do :; done; echo late) &")).out, "late\n");
}

TEST_F(Tasks, DieWithAKilledWorker) {
  const pid_t worker = fork();
  if (worker == 0) {
    const int null = open("/dev/null", O_RDWR);
    const auto task =
        start_process({.words = {"sh", "-c", "trap '' HUP TERM IO; sleep 1000 & echo $$ $! > ids; wait"},
                       .environment = environ,
                       .directory = scratch_.path(),
                       .in = null,
                       .out = null,
                       .err = null},
                      Spawner());
    scratch_.write("started", "\n");
    pause();
    _exit(1);
  }
  await_file("started");
  await_file("ids");
  const std::string ids = scratch_.read("ids");
  const std::string child = ids.substr(ids.find(' '));
  EXPECT_FALSE(is_gone(ids) || is_gone(child));
  kill(worker, SIGKILL);
  run_until([&] { return is_gone(ids) && is_gone(child); });
}

TEST_F(Tasks, AreMeasuredOverTheirWholeGroup) {
  // Each dd fills its buffer, and then blocks on the pipe.
  const std::string hold = "dd if=/dev/zero bs=32M count=1 | sleep 1000";
  const AttemptId id = start(shell(hold + " & " + hold));
  run_until([&] { return sampled_[id] >= 64 * kMiB; });
  runner_.signal({id, pilot::Signal::Kind::kKill});
  const Usage usage = await(id).outcome.usage;
  EXPECT_GE(usage.peak_memory, 64 * kMiB);
  EXPECT_GT(usage.wall, Duration{});

  const Usage brief = run(shell("dd if=/dev/zero of=/dev/null bs=64M count=1")).outcome.usage;
  EXPECT_GE(brief.peak_memory, 64 * kMiB);
  EXPECT_GT(brief.cpu, Duration{});
}

TEST_F(Tasks, CountSharedPagesOnceWhenMemoryIsShort) {
  constexpr Bytes kShared = 64 * kMiB;
  const pid_t group = fork();
  if (group == 0) {
    setpgid(0, 0);
    const std::string shared(kShared, 'x');
    const bool is_leader = fork() > 0;
    if (is_leader && fork() > 0) {
      scratch_.write("forked", shared.substr(0, 1) + "\n");
    }
    pause();
    _exit(1);
  }
  await_file("forked");
  const Bytes rough = memory_of_groups({group}, 1024 * kGiB).at(group);
  const Bytes exact = memory_of_groups({group}, kMiB).at(group);
  kill(-group, SIGKILL);
  EXPECT_GE(exact, kShared);
  EXPECT_GE(rough - exact, kShared);
}

TEST_F(Tasks, RunBesideOneThatPrintsWithoutEnd) {
  Recipe endless = shell("seq 100000; echo > begun; yes");
  endless.max_output = 256 * kKiB;
  const AttemptId id = start(endless);
  await_file("begun");
  EXPECT_EQ(run(shell("echo alive")).out, "alive\n");
  runner_.signal({id, pilot::Signal::Kind::kKill});
  const Ran ran = await(id);
  EXPECT_TRUE(ran.outcome.output.cut);
  EXPECT_LT(ran.out.size(), 257 * kKiB);
  EXPECT_THAT(ran.out, StartsWith("1\n2\n"));
  EXPECT_NE(ran.out.find(" of output cut here; max_output is 256K]\n"), std::string::npos);
}

TEST_F(Tasks, AreIncompleteIfTheirOutputCannotBeKept) {
  fs::remove(spill_ / "spill");
  const Ran ran = run(shell("seq 100000"));
  EXPECT_EQ(ran.outcome.ending, Ending::kIncomplete);
  EXPECT_THAT(ran.outcome.detail, HasSubstr("its output was not kept: cannot write to"));
  EXPECT_THAT(ran.out, EndsWith("\n100000\n"));
}

}  // namespace
}  // namespace limber::worker
