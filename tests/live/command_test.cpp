// `limber run` with a command: its forms, its output, and mistakes in it.

#include <unistd.h>

#include <algorithm>

#include "harness.hpp"

namespace limber::testing {
namespace {

using namespace std::string_literals;
class Command : public Live {};

TEST_F(Command, RefusesWhatWouldLoseItemsOrFiles) {
  write("items", "a\n");
  write("deep.yaml", "steps: {s: {each: {glob: 'in/**/*.txt'}, run: echo}}");
  for (const auto& [arguments, cause] :
       {std::pair{"run --array 1-2 --array 3-4 -- echo", "--array is given twice"},
        {"run --trace items --each-line items -- echo", "one of the job's inputs"},
        {"run -- 'echo a;' ::: x", "would be run as a program"},
        {"run deep.yaml", "does not search folders with **"},
        {"--json status", "--json stands before the command"}}) {
    const Ran ran = limber(arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_THAT(ran.err, HasSubstr(cause));
  }
  EXPECT_EQ(read("items"), "a\n");
}

TEST_F(Command, EveryFormRunsItsItems) {
  write("list", "a b\n\n007\n");
  write("windows",
        "\xEF\xBB\xBF"
        "a b\r\n\r\n007\r\n");
  write("nul", "a\nb\0c\0"s);
  write("commands", "echo one | tr o O\n\necho {} $LIMBER_TASK\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"limber run -- echo alone", "alone\n"},
      {"limber run -k -- echo got ::: a b", "got a\ngot b\n"},
      {"limber run -k -- echo {2}-{1} ::: a b ::: 1 2", "1-a\n2-a\n1-b\n2-b\n"},
      {"limber run -k -- printf '[%s]' ::: 'a b' ::: 1 2", "[a b][1][a b][2]"},
      {"limber run -- echo {} {.} {/} {//} {/.} '{#}' {{}} ::: d/f.x", "d/f.x d/f f.x d f 1 {}\n"},
      {"limber run -- echo '$HOME;' {} ::: a", "$HOME; a\n"},
      {"limber run -k -- 'echo {} | tr a-z A-Z' ::: a b", "A\nB\n"},
      {"limber run -- 'true; echo got' ::: a", "got a\n"},
      {R"(limber run -- "echo {} | awk '{print \$2}'" ::: 'a b')", "b\n"},
      {"limber run -k --each-line list -- printf [%s]", "[a b][007]"},
      {"limber run -k --each-line windows -- printf [%s]", "[a b][007]"},
      {"limber run -k --each-line - -- printf [%s] < list", "[a b][007]"},
      {"cat windows | limber run -k --each-line - -- printf [%s]", "[a b][007]"},
      {"cat list | limber run -k --each-line /dev/stdin -- printf [%s]", "[a b][007]"},
      {"cat nul | limber run -k --each-line - -0 -- printf [%s]", "[a\nb][c]"},
      {"true | limber run --each-line - -- echo", ""},
      {"limber run -k --array 8-10 -- echo", "8\n9\n10\n"},
      {"limber run -k --array 1-2 -- echo {1}{2} ::: x y", "1x\n1y\n2x\n2y\n"},
      {"limber run -k --commands commands", "One\n{} command[2]\n"},
      {"echo 'echo piped' | limber run --commands -", "piped\n"},
      {"echo unread | limber run -- cat", ""},
      {"MINE=inherited limber run -- printenv MINE", "inherited\n"},
  };
  for (const auto& [command, output] : cases) {
    const Ran ran = shell(command);
    EXPECT_EQ(ran.status, 0) << command << "\n" << ran.err;
    EXPECT_EQ(ran.out, output) << command;
  }
}

TEST_F(Command, AwkwardItemsReachTheProgramUnchanged) {
  std::string list;
  for (const char* item : {"two words", "it's", "say \"hi\"", "$(touch made)", "`touch made`", "a;touch made",
                           "*", "-n", "back\\slash", "{}", "{#}", "$HOME", "caf\xC3\xA9", "line\nbreak",
                           " padded ", "not \xFF text", ":::", "--"}) {
    list += item + "\0"s;
  }
  write("list", list);
  for (const std::string command :
       {R"(printf '%s\0' {})", R"('printf "%s\0"')", R"('printf "%s\0" {}')", R"('printf "%s\0" "{}"')",
        R"("printf '%s\0' '{}'")", R"('printf "%s\0" "$LIMBER_ITEM" # {}')"}) {
    EXPECT_EQ(succeed("run -k -0 --each-line list -- " + command).out, list) << command;
  }
  EXPECT_FALSE(exists("made"));
}

TEST_F(Command, OutputIsWholeAndNeverInterleaved) {
  Process& run = start("run -j 4 --array 1-4 -- 'yes {} | head -n 50000; hold {}; yes {} | head -n 50000'");
  await_started(4);
  release();
  const Lines lines = lines_of(run.wait().out);
  ASSERT_EQ(lines.size(), 400'000);
  Lines runs;
  std::ranges::unique_copy(lines, std::back_inserter(runs));
  EXPECT_EQ(sorted(runs), numbers(1, 4));
}

TEST_F(Command, OutputComesAsTasksEndOrInItemOrder) {
  const auto output_when_b_ends_first = [&](const std::string& option) {
    Process& run = start("run -j 2 " + option + " -- 'hold {}" + option + "; echo {}' ::: a b");
    release("b" + option);
    await_tally("running: 1 done, 1 running");
    release("a" + option);
    return run.wait().out;
  };
  EXPECT_EQ(output_when_b_ends_first(""), "b\na\n");
  EXPECT_EQ(output_when_b_ends_first("-k"), "a\nb\n");
}

TEST_F(Command, StreamsStayApartAndQuietSaysOnlyWhatWentWrong) {
  const Ran well = succeed("run -q -- 'echo out; echo err >&2'");
  EXPECT_EQ(well.out, "out\n");
  EXPECT_EQ(well.err, "err\n");
  EXPECT_THAT(limber("run -q -- 'exit 3'").err, HasSubstr("command[1] failed: exit status 3"));
}

TEST_F(Command, JsonIsOneObjectAndTheOutputIsInLogs) {
  const Json summary = succeed("run --json -- echo ::: a b").json();
  EXPECT_EQ(tally(summary), "done: 2 done");
  EXPECT_EQ(summary.at("job"), "1");
  EXPECT_EQ(summary.at("policy"), "auto");
  EXPECT_EQ(summary.at("deadline_met"), nullptr);
  EXPECT_EQ(summary.at("cost"), 0);
  EXPECT_EQ(summary.at("peak_workers"), 1);
  EXPECT_EQ(summary.at("launches"), 1);
  EXPECT_GT(summary.at("seconds"), 0);
  EXPECT_GT(summary.at("worker_seconds"), 0);
  EXPECT_EQ(status(), summary);
  EXPECT_EQ(succeed("logs").out, "a\nb\n");
}

TEST_F(Command, TheSummaryNamesFailedTasksAndWhereTheirOutputIs) {
  write("commands", "true\nexit 3\nkill -SEGV $$\n");
  const Ran ran = limber("run --commands commands");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("1 task done, 2 failed"),
                             HasSubstr("failed: command[2] (exit 3): exit status 3"),
                             HasSubstr("killed by SIGSEGV"), HasSubstr("limber logs 1 --failed")));
  EXPECT_THAT(limber("run -- no-such-program ::: a").err, HasSubstr("no program \"no-such-program\""));
}

TEST_F(Command, JobsGivesSlotsAboveTheCoreCount) {
  const int slots = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) + 3;
  Process& run =
      start("run -j " + std::to_string(slots) + " --array 1-" + std::to_string(slots + 5) + " -- hold");
  await_started(slots);
  release();
  EXPECT_EQ(run.wait().status, 0);
  EXPECT_EQ(most_at_once(), slots);
}

TEST_F(Command, JobsCapsALargerSite) {
  write_pool("cpus: 2, max: 8");
  Process& run = start("run --json -j 3 --array 1-12 -- hold");
  await_started(3);
  await_tally("running: 3 running, 9 waiting");
  release();
  EXPECT_EQ(run.wait().json().at("peak_workers"), 2);
  EXPECT_EQ(most_at_once(), 3);
}

TEST_F(Command, HaltStartsNothingNewAndLetsRunningTasksEnd) {
  Process& run = start("run --json -j 2 --halt 2 --array 1-9 -- 'hold {}; test {} = 1'");
  release("2");
  release("3");
  run.await_message("2 tasks failed, so nothing new is started");
  await_tally("running: 2 failed, 1 running, 6 waiting");
  release();
  const Ran ran = run.wait();
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(tally(ran.json()), "failed: 1 done, 2 failed, 6 waiting");
  EXPECT_EQ(sorted(started()), numbers(1, 3));
}

TEST_F(Command, EndlessOutputIsCappedAndMarkedAndAllElseLives) {
  write("commands", "echo before\nyes & hold flood; kill $!\necho after\n");
  write("endless", "yes\n");
  const Ran ran = limber("run --timeout 1s --max-output 64K --commands endless");
  EXPECT_THAT(ran.err, AllOf(HasSubstr("its output is cut"), HasSubstr("timed out")));
  EXPECT_THAT(succeed("logs").out, HasSubstr("of output cut here"));
  EXPECT_EQ(succeed("status --task 1 --json").json().at("selected").at(0).at("output_cut"), true);
  EXPECT_LT(std::filesystem::file_size(job_folder() / "output"), 66 * 1024);

  Process& run = start("run -j 2 --json --max-output 64K --commands commands");
  await_tally("running: 2 done, 1 running");
  release();
  EXPECT_EQ(tally(run.wait().json()), "done: 3 done");
  EXPECT_EQ(succeed("logs --task 3").out, "after\n");
}

TEST_F(Command, FilesDoNotFollowTasksAndAnyOutputCanBeRead) {
  succeed("run --json -- echo ::: one");
  succeed("run --json --array 1-3000 -- echo");
  EXPECT_EQ(shell("cd $LIMBER_STATE/jobs/2; find . | sort").out,
            shell("cd $LIMBER_STATE/jobs/1; find . | sort").out);
  for (const std::string task : {"1", "1777", "3000"}) {
    EXPECT_EQ(succeed("logs --task 'command[" + task + "]'").out, task + "\n");
  }
  EXPECT_EQ(lines_of(succeed("logs").out), numbers(1, 3000));
}

TEST_F(Command, AClosedPipeStopsTheJobWithoutComplaint) {
  write("job", "limber run -j 2 --array 1-100000 -- 'test {} != 1 || hold 1; echo {}'; echo $? > status");
  const Ran ran = shell("sh job | head -n 1");
  EXPECT_EQ(ran.out, "2\n");
  EXPECT_EQ(read("status"), "130\n");
  EXPECT_THAT(ran.err, AllOf(HasSubstr("limber resume 1"), Not(HasSubstr("Broken pipe"))));
  EXPECT_THAT(ended(), IsEmpty());
}

TEST_F(Command, OutputThatCannotBeWrittenIsAFailure) {
  const Ran ran = limber("run -- echo precious > /dev/full");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("No space left"), HasSubstr("limber logs 1")));
  EXPECT_EQ(succeed("logs").out, "precious\n");
  EXPECT_EQ(limber("run --json -- true > /dev/full").status, 1);
}

TEST_F(Command, ClosedStreamsHarmNoFile) {
  EXPECT_EQ(limber("run -- 'echo out; echo err >&2' <&- >&- 2>&-").status, 0);
  const Ran logs = succeed("logs --task 1");
  EXPECT_EQ(logs.out, "out\n");
  EXPECT_EQ(logs.err, "err\n");
  EXPECT_EQ(std::filesystem::file_size(job_folder() / "coordinator.lock"), 0);
}

TEST_F(Command, AMistakeExitsTwoBeforeAnythingStarts) {
  const std::string first = "steps:\n  first: {run: note first}\n";
  write("key.yaml", first + "  a: {run: x, retrys: 1}");
  write("cycle.yaml", first + "  a: {run: x, after: [b]}\n  b: {run: x, after: [a]}");
  write("large.yaml", first + "  a: {run: x, cpus: 60000}");
  write("glob.yaml", first + "  a: {run: x, each: {glob: '*.none'}}");
  write("gang.yaml", first + "  a: {run: x, gang: 2}");
  write("slurm.yaml", "pools: {a: {provider: slurm}}");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"run key.yaml", "key.yaml:3:15: .*did you mean \"retries\""},
      {"run key.yaml --detach", "key.yaml:3:15: "},
      {"run cycle.yaml", "cycle.yaml:[34]:"},
      {"run large.yaml", "large.yaml:3:.*cpus"},
      {"run glob.yaml", "glob.yaml:3:.*none"},
      {"run absent.yaml", "absent.yaml"},
      {"run", "nothing to run"},
      {"run note ::: a", "put the command after --"},
      {"run -- note {}", "there are no items"},
      {"run -- note :::", "no items after :::"},
      {"run --each-line absent -- note", "absent"},
      {"run --array 9-x -- note", "--array"},
      {"run -j 0 -- note a", "--jobs"},
      {"run --timeout soon -- note a", "--timeout"},
      {"run --retrys 2 -- note a", "did you mean \"--retries\""},
      {"run --site absent.yaml -- note a", "absent.yaml"},
      {"run --trace no/folder -- note a", "--trace"},
      {"run --state key.yaml/state -- note a", "choose another state folder"},
      {"stauts", "did you mean \"status\""},
      {"status", "no jobs yet"},
      {"simulate", "needs a file"},
      {"resume 7", "no jobs yet"},
      {"run gang.yaml", "gang.yaml:3:.*not supported"},
      {"run --site slurm.yaml -- note a", "slurm.yaml:1:.*not supported"},
      {"run --policy autoelastic -- note a", "not supported"},
      {"run --on slurm -- note a", "--on` is not supported"},
      {"run --sla=5 -- note a", "--sla` is not supported"},
      {"profile key.yaml", "profile` is not supported"},
      {"server start", "server` is not supported"},
  };
  for (const auto& [arguments, message] : cases) {
    const Ran ran = limber(arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_EQ(ran.out, "") << arguments;
    EXPECT_THAT(ran.err, ContainsRegex(message)) << arguments;
  }
  EXPECT_THAT(started(), IsEmpty());
  EXPECT_FALSE(exists("../state"));
}

TEST_F(Command, HelpGivesExamples) {
  for (const std::string command : {"", "run", "resume", "status", "logs", "cancel"}) {
    const std::string help = succeed(command + " --help").out;
    EXPECT_THAT(help, AllOf(HasSubstr("Example"), HasSubstr("  limber " + command)));
    EXPECT_EQ(succeed("help " + command).out, help);
  }
  EXPECT_THAT(succeed("--version").out, ContainsRegex("^limber [0-9]"));
}

TEST_F(Command, TheStateFolderComesFromTheOptionTheVariableOrXdg) {
  EXPECT_THAT(limber("run --state mine -- false").err, HasSubstr("limber logs 1 --state mine --failed"));
  shell("unset LIMBER_STATE; limber run -- true; XDG_STATE_HOME=$PWD/xdg limber run -- true");
  for (const std::string folder : {"mine", "xdg/limber", "../.local/state/limber"}) {
    EXPECT_EQ(succeed("status --json --state " + folder).json().at("job"), "1");
  }
  EXPECT_FALSE(exists("../state"));
}

TEST_F(Command, TheInstalledProgramFindsItsWorker) {
  // From src, since the top folder would also replace the build's install_manifest.txt.
  const Ran installed = shell("cmake --install '" LIMBER_BUILD_DIR "/src' --prefix prefix");
  ASSERT_EQ(installed.status, 0) << installed.err;
  const Ran ran = shell("ln -s prefix/bin/limber link; ./link run -- 'readlink /proc/$PPID/exe'");
  EXPECT_THAT(lines_of(ran.out), ElementsAre(path("prefix/bin/limber-worker").string())) << ran.err;

  const Ran alone = shell("rm prefix/bin/limber-worker; ./link run -- true");
  EXPECT_EQ(alone.status, 2);
  EXPECT_THAT(alone.err, HasSubstr("limber-worker must be in the same folder"));
}

}  // namespace
}  // namespace limber::testing
