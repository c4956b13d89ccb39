#include "formats/job_file.hpp"

#include <fmt/core.h>

#include "formats/deadline.hpp"
#include "formats/input.hpp"
#include "formats/recipe_texts.hpp"
#include "formats/refusal.hpp"
#include "formats/step_graph.hpp"
#include "formats/step_reader.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/placeholders.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

constexpr std::string_view kJobExample = "steps: {hello: {run: echo hello}}";

/// What a step's items are, as far as the job file tells.
enum class ItemKind { kNone, kText, kCsv };

void check_job_keys(const Value& root) {
  if (!root.find("steps") && (root.find("pools") || root.find("coordinator"))) {
    root.refuse("this is a site file, not a job file", "give it with --site");
  }
  if (!root.find("steps") && root.find("schemaVersion") && root.find("workflow")) {
    root.refuse("this is a WfFormat record, not a job file",
                "`limber simulate` reads it, if its name ends in .json");
  }
  check_version(root);
  const KeySet keys{.known = {"version", "name", "deadline", "budget", "prefer", "steps"},
                    .unsupported = {"goal", "priority"}};
  for (const Value& member : root.members(kJobExample)) {
    if (member.key() == "pools" && member.kind() == YamlNode::Kind::kMap) {
      member.refuse_key("pools are defined in a site file, not in a job file",
                        "move them to limber.site.yaml");
    }
    if (step_keys().has(member.key())) {
      member.refuse_key(in_quotes(member.key()) + " belongs in a step",
                        "move it under a step's name in \"steps\"");
    }
    if (!keys.has(member.key()) && member.find("run")) {
      member.refuse_key(fmt::format("step {} stands outside \"steps\"", in_quotes(member.key())),
                        "indent it under \"steps:\"");
    }
    keys.check(member, "a job file");
  }
}

std::string folder_of(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::absolute(file, error).parent_path();
  if (!error) {
    folder = std::filesystem::weakly_canonical(folder, error);
  }
  if (error) {
    refuse({.file = file.string()}, "cannot find the file's folder: " + error.message());
  }
  return folder.string();
}

std::vector<Step> read_steps(const Value& root, const std::string& folder) {
  const auto all = root.find("steps");
  const std::vector<Value> values = all ? all->members("hello: {run: echo hello}") : std::vector<Value>();
  if (values.empty()) {
    all.value_or(root).refuse("the job has no steps", fmt::format("add one, like {}", kJobExample));
  }
  if (values.size() > limits::kSteps) {
    values[limits::kSteps].refuse_key("the job has more than " + count_text(limits::kSteps, "step"),
                                      "make similar steps into one, with \"each\"");
  }
  std::vector<Step> steps;
  steps.reserve(values.size());
  for (const Value& value : values) {
    if (value.kind() != YamlNode::Kind::kMap && value.kind() != YamlNode::Kind::kEmpty &&
        step_keys().has(value.key())) {
      value.refuse_key(in_quotes(value.key()) + " stands where a step's name should",
                       "indent it under a step's name");
    }
    steps.push_back(read_step(value, folder));
  }
  return link_steps(std::move(steps), values);
}

/// `earlier` has the kinds of the steps before this one.
ItemKind item_kind(const Step& step, const std::vector<Step>& steps, const std::vector<ItemKind>& earlier) {
  if (const auto* file = std::get_if<ItemFile>(&step.each)) {
    return file->kind == ItemFile::Kind::kCsv ? ItemKind::kCsv : ItemKind::kText;
  }
  if (const auto* items = std::get_if<SharedItems>(&step.each)) {
    return (*items)->sources.empty() ? ItemKind::kNone : ItemKind::kText;
  }
  const StepIndex parent = std::get<SameItemsAs>(step.each).step;
  if (earlier[parent] == ItemKind::kNone) {
    refuse(step.problem_at("after_each",
                           fmt::format("step {} takes the items of {}, which has none", in_quotes(step.name),
                                       in_quotes(steps[parent].name)),
                           "use \"after\" to wait for a step without \"each\""));
  }
  return earlier[parent];
}

void check_names_no_column(const Step& step) {
  for (const RecipeText& part : texts_of(step.recipe)) {
    if (const auto columns = columns_named(part.text); !columns.empty()) {
      refuse(
          step.problem_at(part.key,
                          fmt::format("step {} uses {{item.{}}}, but its items do not come from a CSV file",
                                      in_quotes(step.name), printable(columns[0])),
                          "add each: {csv: FILE}, or write {} for a whole item"));
    }
  }
}

void check_stream_is_per_task(const Step& step, const char* key, const std::string& path) {
  const bool varies = has_placeholder(path, {.fields = 1}) || !columns_named(path).empty();
  if (!path.empty() && !path.starts_with("/dev/") && !varies) {
    refuse(step.problem_at(
        key, fmt::format("every task of step {} would overwrite {}", in_quotes(step.name), in_quotes(path)),
        "put a placeholder in the path, like \"logs/{#}.txt\""));
  }
}

void check_placeholders(const std::vector<Step>& steps) {
  std::vector<ItemKind> kinds;
  for (const Step& step : steps) {
    const ItemKind kind = item_kind(step, steps, kinds);
    kinds.push_back(kind);
    if (kind != ItemKind::kCsv) {
      check_names_no_column(step);
    }
    if (kind != ItemKind::kNone) {
      check_stream_is_per_task(step, "stdout", step.recipe.stdout_path);
      check_stream_is_per_task(step, "stderr", step.recipe.stderr_path);
    }
  }
}

void read_goal(const Value& root, Job& job) {
  if (const auto deadline = root.find("deadline")) {
    job.deadline = deadline->checked(parse_deadline(deadline->text()));
  }
  if (const auto budget = root.find("budget")) {
    job.budget = budget->checked(parse_money(budget->text()));
  }
  if (const auto prefer = root.find("prefer")) {
    const std::string word = lower_case(prefer->text());
    if (word != "performance" && word != "cost") {
      prefer->refuse("a job cannot prefer " + in_quotes(prefer->text()),
                     suggestion_or_list(word, {"performance", "cost"}, "the choices are"));
    }
    job.prefer = word == "cost" ? Prefer::kCost : Prefer::kPerformance;
  }
}

Job job_from(std::string text, const std::filesystem::path& file) {
  if (text.starts_with("; ")) {
    refuse({.file = file.string(), .line = 1}, "this begins like a batch log, not like a job file",
           "`limber simulate` reads a log whose name ends in .swf; in a job file, comments begin with #");
  }
  const Source source(file.string(), std::move(text));
  const YamlNodes nodes = parse_yaml(source);
  const Value root = Value::root(source, nodes, kJobExample);
  check_job_keys(root);
  const auto name = root.find("name");
  Job job{.name = name ? name->text() : file.stem().string()};
  read_goal(root, job);
  job.steps = read_steps(root, folder_of(file));
  check_placeholders(job.steps);
  return job;
}

}  // namespace

Result<Job> read_job_file(const std::filesystem::path& file) {
  return attempt([&] { return job_from(Input(file, file.string(), limits::kYamlFile).read_all(), file); });
}

Result<Job> parse_job(std::string_view text, const std::filesystem::path& file) {
  return attempt([&] { return job_from(std::string(text), file); });
}

Place place_in_job_file(const std::filesystem::path& file, std::string_view key) {
  Place whole{.file = file.string()};
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) {
    return whole;
  }
  const auto place = attempt([&] {
    const Source source(file.string(), Input(file, file.string(), limits::kYamlFile).read_all());
    const YamlNodes nodes = parse_yaml(source);
    const auto value = Value::root(source, nodes, kJobExample).find(key);
    return value ? value->place() : whole;
  });
  return place.value_or(whole);
}

}  // namespace limber::formats
