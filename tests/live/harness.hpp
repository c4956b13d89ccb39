#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/scratch.hpp"

namespace limber::testing {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

using Json = nlohmann::json;
using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text);
Lines sorted(Lines lines);
/// "first" to "last".
Lines numbers(int first, int last);
/// One member of each object.
Lines column(const std::vector<Json>& objects, const std::string& key);
/// A summary's state and its counts that are not zero, as in "failed: 2 done, 1 failed".
std::string tally(const Json& summary);

/// Ends the test, by throwing, if `holds` stays false for far longer than anything here takes.
void await(const std::string& what, const std::function<bool()>& holds);

struct Ran {
  /// As a shell gives it: 128 and the signal for a process that was killed.
  int status = 0;
  std::string out;
  std::string err;

  /// Throws unless standard output is one JSON value and nothing else.
  Json json() const;
};

/// A shell command in a session of its own.
class Process {
 public:
  enum class Streams { kFiles, kTerminal };

  Process(const std::string& command, const std::filesystem::path& folder, Lines environment,
          Streams streams);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void signal(int number) const;
  void type(std::string_view keys) const;
  /// So far. All that a terminal has shown counts as standard error.
  std::string err();
  void await_message(const std::string& text);
  Ran wait();
  /// With SIGKILL.
  void crash();

 private:
  bool has_ended();

  std::string command_;
  Scratch streams_;
  int terminal_ = -1;
  std::string shown_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

/// A user with a folder, a home and a state folder of their own, who must be left with no process.
///
/// Tasks can run `hold NAME`, which blocks until release(), and `note NAME`, which does not. Both leave a
/// record that owes nothing to Limber.
class Live : public ::testing::Test {
 protected:
  Live();
  void TearDown() override;

  /// `arguments` are as typed in a shell.
  Ran limber(const std::string& arguments) { return start(arguments).wait(); }
  /// Expects exit status 0.
  Ran succeed(const std::string& arguments);
  Ran shell(const std::string& command) { return start_shell(command).wait(); }
  Process& start(const std::string& arguments, Process::Streams streams = Process::Streams::kFiles);
  Process& start_shell(const std::string& command, Process::Streams streams = Process::Streams::kFiles);

  /// Relative to the user's folder.
  std::filesystem::path path(const std::filesystem::path& name) const { return home_ / "work" / name; }
  void write(const std::filesystem::path& name, std::string_view text) const;
  std::string read(const std::filesystem::path& name) const { return home_.read("work" / name); }
  bool exists(const std::filesystem::path& name) const { return std::filesystem::exists(path(name)); }
  /// The folder of the first job.
  std::filesystem::path job_folder() const { return home_ / "state/jobs/1"; }
  /// Writes limber.site.yaml with one local pool, named `here`.
  void write_pool(const std::string& keys) const;

  /// Lets every `hold` end, or those of one name.
  void release(const std::string& name = "") const;
  /// Names given to `hold` and `note`, in the order of time.
  Lines started() const { return names_marked('+'); }
  Lines ended() const { return names_marked('-'); }
  int most_at_once() const;
  void await_started(std::size_t count) const;

  Json status() { return succeed("status --json").json(); }
  void await_tally(const std::string& wanted);
  /// The events of one kind, or all, that `--trace trace` has written so far.
  std::vector<Json> trace(const std::string& event = "") const;

  /// Those that this test started, directly or not, by the name of their program; or all of them.
  std::vector<pid_t> processes(const std::string& name = "") const;
  std::vector<pid_t> workers() const { return processes("limber-worker"); }

 private:
  Lines names_marked(char mark) const;

  Scratch home_;
  std::list<Process> children_;
};

}  // namespace limber::testing
