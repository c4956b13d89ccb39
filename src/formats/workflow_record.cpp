#include "formats/workflow_record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "formats/refusal.hpp"
#include "formats/workflow_parts.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

const char* kind_text(JsonToken::Kind kind) {
  constexpr std::array kNames{"an object", "a list", "text", "a number", "true or false", "null"};
  return kNames.at(static_cast<std::size_t>(kind));
}

/// Without its ending of `_ID` and digits, if it has one.
std::string_view without_serial(std::string_view name) {
  const std::string_view front = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return front.size() < name.size() && front.size() > 3 && front.ends_with("_ID")
             ? front.substr(0, front.size() - 3)
             : name;
}

/// The specification and the execution may come in either order, and a task may be named before it is
/// defined.
class RecordReader final : public JsonVisitor {
 public:
  explicit RecordReader(const std::filesystem::path& file)
      : record_{.file = file.string()}, name_(file.stem().string()) {}

  bool visit(const JsonToken& token) override {
    const PartRule* rule = rule_for(path_.back(), token.key);
    if (rule == nullptr || (token.kind == JsonToken::Kind::kNull && !token.key.empty())) {
      return false;
    }
    if (token.kind != rule->kind) {
      refuse_kind(token, *rule);
    }
    if (token.kind != JsonToken::Kind::kObject && token.kind != JsonToken::Kind::kList) {
      take(rule->part, token);
      return false;
    }
    if (rule->part == Part::kTask || rule->part == Part::kFile || rule->part == Part::kRun) {
      entry_.reset(token.spot);
    }
    has_older_tasks_ = has_older_tasks_ || rule->part == Part::kOlderTasks;
    path_.push_back(rule->part);
    return true;
  }

  void leave() override {
    const Part part = path_.back();
    path_.pop_back();
    if (part == Part::kTask) {
      add_task();
    } else if (part == Part::kRun) {
      add_run();
    } else if (part == Part::kFile && entry_.size) {
      file_sizes_[file_index(entry_id("file"), entry_.spot)] = *entry_.size;
      record_.has_sizes = true;
    }
  }

  Workload finish() && {
    check_complete();
    constexpr Bytes kMostBytes = kGiB * kGiB;
    for (const FileUse& use : uses_) {
      RecordedTask& task = record_.tasks[use.task];
      Bytes& sum = use.is_output ? task.output_size : task.input_size;
      sum = std::min(sum + file_sizes_[use.file], kMostBytes);
    }
    files_ = {};
    uses_ = {};
    return to_workload(std::move(record_), name_);
  }

 private:
  /// What the task, run or file that is being read has said so far.
  struct Entry {
    Spot spot;
    std::string id;
    std::string name;
    std::string program;
    std::optional<double> seconds;
    Spot seconds_spot;
    int cpus = 1;
    std::optional<Bytes> size;
    std::vector<NameIndex> parents, children, inputs, outputs;

    /// Keeps the memory.
    void reset(Spot start) {
      spot = start;
      id = name = program = "";
      seconds.reset();
      size.reset();
      cpus = 1;
      for (auto* list : {&parents, &children, &inputs, &outputs}) {
        list->clear();
      }
    }
  };

  struct Mentions {
    /// Where it was first named, if it has not been defined.
    Part first_as = Part::kId;
    bool is_defined = false;
    bool has_run = false;
    /// Its name is its step's, whatever its program.
    bool has_plain_name = false;
    bool has_program = false;
  };

  struct FileUse {
    NameIndex task = 0;
    NameIndex file = 0;
    bool is_output = false;
  };

  [[noreturn]] void refuse_kind(const JsonToken& token, const PartRule& rule) const {
    if (rule.part == Part::kRoot) {
      refuse(record_.place(token.spot), "this is not a WfFormat record, which is one JSON object");
    }
    refuse(record_.place(token.spot),
           fmt::format("{} should be {}, not {}", token.key.empty() ? "this entry" : in_quotes(token.key),
                       kind_text(rule.kind), kind_text(token.kind)));
  }

  void take(Part part, const JsonToken& token) {
    switch (part) {
      case Part::kName:
        name_ = token.text.empty() ? name_ : token.text;
        break;
      case Part::kId:
        entry_.id = token.text;
        break;
      case Part::kTaskName:
        entry_.name = token.text;
        break;
      case Part::kProgram:
        entry_.program = token.text;
        break;
      case Part::kParent:
        entry_.parents.push_back(task_index(token.text, token.spot, part));
        break;
      case Part::kChild:
        entry_.children.push_back(task_index(token.text, token.spot, part));
        break;
      case Part::kInput:
        entry_.inputs.push_back(file_index(token.text, token.spot));
        break;
      case Part::kOutput:
        entry_.outputs.push_back(file_index(token.text, token.spot));
        break;
      case Part::kCores:
        entry_.cpus = std::max(1, static_cast<int>(whole(token, limits::kCpus)));
        break;
      case Part::kSize:
        entry_.size = whole(token, kMiB * kGiB);
        break;
      default:
        entry_.seconds = token.number;
        entry_.seconds_spot = token.spot;
    }
  }

  /// Rounded up. Some recorders write -1 for what they do not know.
  std::int64_t whole(const JsonToken& token, std::int64_t most) const {
    if ((token.number < 0 && token.number != -1) || token.number > static_cast<double>(most)) {
      refuse(record_.place(token.spot), fmt::format("{} is {}, which is not from 0 to {}",
                                                    in_quotes(token.key), token.number, count_text(most)));
    }
    return std::max<std::int64_t>(std::llround(std::ceil(token.number)), 0);
  }

  const std::string& entry_id(std::string_view noun) const {
    if (entry_.id.empty()) {
      refuse(record_.place(entry_.spot), fmt::format(R"(this {} has no "id")", noun));
    }
    return entry_.id;
  }

  NameIndex task_index(std::string_view id, Spot spot, Part as) {
    const NameIndex index = record_.find_or_add(id, spot);
    mentions_.resize(record_.tasks.size(), {.first_as = as});
    return index;
  }

  NameIndex add_name(NameTable& table, std::string_view name, Spot spot) const {
    if (table.text_size() + std::ssize(name) > kGiB) {
      refuse(record_.place(spot), "the names of files or steps add up to more than " + size_text(kGiB));
    }
    return table.add(name);
  }

  NameIndex file_index(std::string_view id, Spot spot) {
    const NameIndex index = add_name(files_, id, spot);
    file_sizes_.resize(files_.size());
    return index;
  }

  void add_task() {
    const NameIndex index = task_index(entry_id("task"), entry_.spot, Part::kTask);
    Mentions& known = mentions_[index];
    RecordedTask& task = record_.tasks[index];
    if (known.is_defined) {
      refuse(record_.place(entry_.spot), fmt::format("the id {} is repeated: the task at {}:{} has it too",
                                                     in_quotes(entry_.id), task.spot.line, task.spot.column));
    }
    const std::string_view name = entry_.name.empty() ? entry_.id : entry_.name;
    known.is_defined = true;
    known.has_plain_name = without_serial(name) == name;
    if (known.has_plain_name || !known.has_program) {
      task.step = add_name(record_.step_names, without_serial(name), entry_.spot);
    }
    task.spot = entry_.spot;
    record_.order.push_back(index);
    for (const NameIndex parent : entry_.parents) {
      record_.edges.push_back({.parent = parent, .child = index});
    }
    for (const NameIndex child : entry_.children) {
      record_.edges.push_back({.parent = index, .child = child});
    }
    for (const NameIndex file : entry_.inputs) {
      uses_.push_back({.task = index, .file = file});
    }
    for (const NameIndex file : entry_.outputs) {
      uses_.push_back({.task = index, .file = file, .is_output = true});
    }
  }

  void add_run() {
    const NameIndex index = task_index(entry_id("task"), entry_.spot, Part::kRun);
    Mentions& known = mentions_[index];
    if (known.has_run) {
      refuse(record_.place(entry_.spot),
             fmt::format(R"(the id {} is repeated under "execution")", in_quotes(entry_.id)));
    }
    if (!entry_.seconds) {
      refuse(record_.place(entry_.spot),
             fmt::format(R"(task {} has no "runtimeInSeconds")", in_quotes(entry_.id)));
    }
    const auto length = recorded_length(*entry_.seconds);
    if (!length) {
      refuse(record_.place(entry_.seconds_spot),
             fmt::format(R"(task {} has {}: "runtimeInSeconds" is {})", in_quotes(entry_.id),
                         *entry_.seconds < 0 ? "a negative duration" : "a duration of more than ten years",
                         *entry_.seconds));
    }
    RecordedTask& task = record_.tasks[index];
    task.length = *length;
    task.cpus = entry_.cpus;
    known.has_run = true;
    known.has_program = !entry_.program.empty();
    if (known.has_program && !known.has_plain_name) {
      task.step = add_name(record_.step_names, entry_.program, entry_.spot);
    }
  }

  void check_complete() const {
    if (record_.order.empty()) {
      refuse({.file = record_.file}, "there are no tasks under workflow.specification.tasks",
             has_older_tasks_ ? "this is the layout of WfFormat before 1.5, so convert it"
                              : "a .json workload is a WfFormat 1.5 record");
    }
    for (NameIndex index = 0; index < mentions_.size(); ++index) {
      if (const Mentions& known = mentions_[index]; !known.is_defined) {
        const char* relative = known.first_as == Part::kParent ? "parent" : "child";
        refuse(record_.place(record_.tasks[index].spot),
               fmt::format(R"(unknown {} {}: no task under "specification" has this id)",
                           known.first_as == Part::kRun ? "task" : relative, in_quotes(record_.ids[index])));
      }
    }
    for (const NameIndex index : record_.order) {
      if (!mentions_[index].has_run) {
        refuse(record_.place(record_.tasks[index].spot),
               fmt::format("task {} has no duration: it is missing from workflow.execution.tasks",
                           in_quotes(record_.ids[index])));
      }
    }
  }

  RecordedTasks record_;
  std::string name_;
  std::vector<Part> path_{Part::kOutside};
  Entry entry_;
  std::vector<Mentions> mentions_;
  NameTable files_;
  std::vector<Bytes> file_sizes_;
  std::deque<FileUse> uses_;
  bool has_older_tasks_ = false;
};

}  // namespace

Result<Workload> read_workflow_record(const std::filesystem::path& file) {
  return attempt([&] {
    Input input(file, file.string(), kLargestRecord);
    RecordReader reader(file);
    visit_json(input, reader);
    return std::move(reader).finish();
  });
}

}  // namespace limber::formats
