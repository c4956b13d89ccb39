#pragma once

#include <string>
#include <vector>

#include "model/problem.hpp"
#include "store/journal.hpp"
#include "store/state_folder.hpp"

namespace limber::cli {

enum class Exit { kDone = 0, kFailed = 1, kBadInput = 2, kInterrupted = 130 };

/// A command line, taken apart but not yet checked.
struct Arguments {
  /// The options that say what the job is and how it runs. The journal keeps them for `resume`.
  store::Settings settings;
  std::string job = "last";
  std::string state;
  std::string trace;
  std::string from;
  std::string task;
  /// Of `set`, each as POOL=N.
  std::vector<std::string> max;
  bool json = false;
  bool detach = false;
  bool quiet = false;
  bool failed = false;

  Result<store::JobFolder> find_job() const;
  /// A command line for the user to type next, such as `limber logs 7`.
  std::string advice(std::string_view command, JobId id) const;
};

/// Without the program's name.
Exit run_command_line(std::vector<std::string> words);

// A command's problem is one of usage or input: nothing was started.
Result<Exit> run(const Arguments& arguments);
Result<Exit> resume(const Arguments& arguments);
Result<Exit> status(const Arguments& arguments);
Result<Exit> logs(const Arguments& arguments);
Result<Exit> cancel(const Arguments& arguments);
Result<Exit> set(const Arguments& arguments);
Result<Exit> why(const Arguments& arguments);

/// A reader that leaves early, as `head` does, has what it wanted.
Result<Exit> exit_after(const Result<>& printed);
/// On standard output.
Result<Exit> print_and_exit(std::string_view text);

/// On standard error.
void complain(const Problem& problem);

}  // namespace limber::cli
