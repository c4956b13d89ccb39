#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/goal.hpp"
#include "model/ids.hpp"
#include "model/items.hpp"
#include "model/problem.hpp"
#include "model/task_graph.hpp"
#include "model/units.hpp"

namespace limber {

/// All that a worker needs, besides the item, to run a step's tasks. Text still holds its placeholders.
struct Recipe {
  enum class Form {
    /// `run` is the program and its arguments.
    kDirect,
    /// `run` is one shell command.
    kShell,
    /// Each item is a shell command, and `run` is empty.
    kItemIsCommand,
  };

  Form form = Form::kShell;
  std::vector<std::string> run;
  std::vector<std::string> wrapper;
  std::map<std::string, std::string> env;
  /// Absolute. Every other path is relative to it.
  std::string folder;
  /// Empty for `folder`.
  std::string workdir;
  /// Empty where Limber keeps the stream.
  std::string stdout_path;
  std::string stderr_path;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<Duration> timeout;
  /// For each stream that Limber keeps.
  Bytes max_output = 64 * kMiB;

  bool operator==(const Recipe&) const = default;
};

/// Items that are read when their step is reached.
struct ItemFile {
  enum class Kind { kGlob, kLines, kNulSeparated, kCommands, kCsv };

  Kind kind = Kind::kLines;
  /// As written: a path or a pattern, relative to Recipe::folder.
  std::string path;
};

/// The `after_each` step's items; each task waits for the one with the same item there.
struct SameItemsAs {
  StepIndex step = 0;
};

using SharedItems = std::shared_ptr<const Items>;
using Each = std::variant<SharedItems, ItemFile, SameItemsAs>;

/// How many of a step's tasks may fail without holding back later steps.
struct Tolerance {
  std::int64_t tasks = 0;
  std::int64_t parts_per_million = 0;

  std::int64_t of(std::int64_t total) const { return tasks + total * parts_per_million / 1'000'000; }
};

struct Step {
  std::string name;
  Recipe recipe;
  Each each = std::make_shared<const Items>();
  std::vector<StepIndex> after;
  Resources needs{.cpus = 1};
  std::optional<Duration> estimate;
  int retries = 0;
  Tolerance allow_failures;
  std::optional<int> max_parallel;
  /// Empty for any pool.
  std::vector<std::string> pools;
  std::map<std::string, std::string> labels;
  /// Where each key's value was written, for mistakes that show later; "" is the step's name.
  std::map<std::string, Place> places;

  /// The steps in `after`, and the one in `after_each`.
  std::vector<StepIndex> parents() const;
  /// A problem at `key`, or else at the step, if it came from a file.
  Problem problem_at(const std::string& key, std::string cause, std::string fix = {}) const;
};

struct Job {
  std::string name;
  /// Every step stands after its parents, and otherwise as in the file.
  std::vector<Step> steps;
  /// The most tasks at once, over all steps.
  std::optional<int> max_parallel;
  /// Nothing new starts once this many tasks have failed.
  std::optional<int> halt_after;
  /// As in the file. The engine is given a Goal, which options and `limber set` have had their say in.
  std::optional<Deadline> deadline;
  std::optional<Money> budget;
  Prefer prefer = Prefer::kPerformance;
  /// Where there is one, no step has a parent, every step's items are given, and each item is its task's
  /// name. Steps may then share a name, since the tasks of one Step all need the same.
  std::shared_ptr<const TaskGraph> graph;

  /// `dock[7]`, or the name that its record gave it.
  std::string task_name(StepIndex step, Position position) const;
};

}  // namespace limber
