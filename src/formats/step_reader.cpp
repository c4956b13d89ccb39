#include "formats/step_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "formats/recipe_texts.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

constexpr int kAnyCount = std::numeric_limits<int>::max();

/// A program and its arguments.
std::vector<std::string> read_words(const Value& value) {
  std::vector<std::string> words;
  for (const Value& word : value.one_or_many()) {
    words.push_back(words.empty() ? word.text() : word.any_text());
  }
  return words;
}

void read_run(const Value& value, Step& step) {
  step.recipe.form = value.kind() == YamlNode::Kind::kList ? Recipe::Form::kDirect : Recipe::Form::kShell;
  if (value.kind() == YamlNode::Kind::kList || !is_blank(value.any_text())) {
    step.recipe.run = read_words(value);
  }
  if (step.recipe.run.empty()) {
    value.refuse("\"run\" is empty", "give the command to run");
  }
}

void read_wrapper(const Value& value, Step& step) {
  if (value.kind() != YamlNode::Kind::kList) {
    value.refuse("\"wrapper\" takes a list of words", "write it like [apptainer, exec, image.sif]");
  }
  step.recipe.wrapper = read_words(value);
}

SharedItems shared_items(Items::Source source) {
  auto items = std::make_shared<Items>();
  items->sources.push_back(std::move(source));
  return items;
}

SharedItems read_item_list(const Value& list) {
  Table table;
  for (const Value& entry : list.one_or_many()) {
    const std::string& item = entry.any_text();
    if (std::ssize(item) > limits::kItem) {
      entry.refuse("this item is longer than the limit of " + size_text(limits::kItem));
    }
    if (!is_blank(item)) {
      table.add_cell(item);
    }
  }
  return shared_items(std::move(table));
}

Each read_each(const Value& value) {
  constexpr const char* kForms =
      "write a list, {glob: \"*.txt\"}, {lines: FILE}, {range: 1-10} or {csv: FILE}";
  if (value.kind() == YamlNode::Kind::kList) {
    return read_item_list(value);
  }
  const auto members = value.kind() == YamlNode::Kind::kMap ? value.members("") : std::vector<Value>();
  if (members.empty()) {
    value.refuse("\"each\" does not say where the items come from", kForms);
  }
  const KeySet keys{.known = {"glob", "lines", "range", "csv"}};
  for (const Value& member : members) {
    keys.check(member, "\"each\"");
  }
  const Value& source = members[0];
  if (members.size() > 1) {
    members[1].refuse_key(fmt::format("\"each\" has both \"{}\" and \"{}\"", source.key(), members[1].key()),
                          "keep one");
  }
  if (source.key() == "range") {
    if (source.kind() == YamlNode::Kind::kList) {
      source.refuse("\"range\" takes its bounds as text, not as a list", "write it like 1-1000");
    }
    return shared_items(source.checked(parse_range(source.text())));
  }
  if (source.key() == "glob" && ("/" + source.path() + "/").find("/**/") != std::string::npos) {
    source.refuse("a glob does not search folders with **",
                  "write a * for each level, or list the files with find and use {lines: FILE}");
  }
  const auto file_kind = source.key() == "csv" ? ItemFile::Kind::kCsv : ItemFile::Kind::kLines;
  return ItemFile{.kind = source.key() == "glob" ? ItemFile::Kind::kGlob : file_kind, .path = source.path()};
}

Tolerance read_tolerance(const Value& value) {
  const std::string_view text = value.text();
  if (text.ends_with('%')) {
    // Money is a plain decimal number, in millionths.
    if (const auto percent = parse_money(text.substr(0, text.size() - 1));
        percent && percent->millionths <= 100'000'000) {
      return {.parts_per_million = percent->millionths / 100};
    }
  } else if (const auto tasks = parse_count(text, 0, kAnyCount)) {
    return {.tasks = *tasks};
  }
  value.refuse(in_quotes(text) + " is neither a number of tasks nor a share of them",
               "write it like 3 or 5%");
}

void check_variable_name(const Value& variable) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  constexpr std::array<std::string_view, 6> kOurs{"LIMBER_JOB",  "LIMBER_STEP",    "LIMBER_TASK",
                                                  "LIMBER_ITEM", "LIMBER_ATTEMPT", "LIMBER_CPUS"};
  const std::string& name = variable.key();
  if (name.find_first_of(":=") != std::string::npos) {
    variable.refuse_key(in_quotes(name) + " cannot be the name of an environment variable",
                        "write it like NAME: value");
  }
  if (name.empty() || name.find_first_not_of(kAllowed) != std::string::npos ||
      (name[0] >= '0' && name[0] <= '9')) {
    variable.refuse_key(in_quotes(name) + " cannot be the name of an environment variable",
                        "use letters, digits and _, and no digit first");
  }
  if (std::ranges::find(kOurs, name) != kOurs.end()) {
    variable.refuse_key(fmt::format("Limber sets {} itself", name), "choose another name");
  }
}

void read_env(const Value& value, Step& step) {
  for (const Value& variable : value.members("NAME: value")) {
    check_variable_name(variable);
    step.recipe.env[variable.key()] = variable.any_text();
  }
}

void read_labels(const Value& value, Step& step) {
  for (const Value& label : value.members("consent: true")) {
    check_name(label.key(), "label", label.key_place());
    step.labels[label.key()] = label.any_text();
  }
}

void read_pools(const Value& value, Step& step) {
  for (const Value& pool : value.one_or_many()) {
    step.pools.push_back(pool.text());
  }
  if (step.pools.empty()) {
    value.refuse("\"pools\" is empty, so the step could run nowhere",
                 "name a pool, or leave the key out for any pool");
  }
}

std::vector<std::string> read_paths(const Value& value) {
  std::vector<std::string> paths;
  for (const Value& path : value.one_or_many()) {
    paths.push_back(path.path());
  }
  return paths;
}

struct StepKeyReader {
  const char* key;
  /// None for a key that is read with the other steps.
  void (*read)(const Value&, Step&);
};

constexpr std::array<StepKeyReader, 21> kReaders{{
    {"run", read_run},
    {"after", nullptr},
    {"after_each", nullptr},
    {"each", [](const Value& value, Step& step) { step.each = read_each(value); }},
    {"cpus", [](const Value& value, Step& step) { step.needs.cpus = value.count(1, limits::kCpus); }},
    {"memory", [](const Value& value, Step& step) { step.needs.memory = value.size(); }},
    {"estimate", [](const Value& value, Step& step) { step.estimate = value.duration(); }},
    {"retries", [](const Value& value, Step& step) { step.retries = value.count(0, limits::kRetries); }},
    {"timeout", [](const Value& value, Step& step) { step.recipe.timeout = value.positive_duration(); }},
    {"allow_failures", [](const Value& value, Step& step) { step.allow_failures = read_tolerance(value); }},
    {"max_parallel", [](const Value& value, Step& step) { step.max_parallel = value.count(1, kAnyCount); }},
    {"pools", read_pools},
    {"labels", read_labels},
    {"env", read_env},
    {"wrapper", read_wrapper},
    {"stdout", [](const Value& value, Step& step) { step.recipe.stdout_path = value.path(); }},
    {"stderr", [](const Value& value, Step& step) { step.recipe.stderr_path = value.path(); }},
    {"workdir", [](const Value& value, Step& step) { step.recipe.workdir = value.path(); }},
    {"inputs", [](const Value& value, Step& step) { step.recipe.inputs = read_paths(value); }},
    {"outputs", [](const Value& value, Step& step) { step.recipe.outputs = read_paths(value); }},
    {"max_output", [](const Value& value, Step& step) { step.recipe.max_output = value.size(); }},
}};

void check_recipe_size(const Step& step) {
  // Counted for each word, so that very many short ones are past the limit too.
  constexpr Bytes kOverhead = 8;
  Bytes size = 0;
  for (const RecipeText& part : texts_of(step.recipe)) {
    size += std::ssize(part.text) + kOverhead;
  }
  for (const auto& [name, value] : step.recipe.env) {
    size += std::ssize(name);
  }
  if (size > limits::kRecipe) {
    refuse(step.problem_at(
        "",
        fmt::format("the command, environment and paths of step {} are longer than the limit of {}",
                    in_quotes(step.name), size_text(limits::kRecipe)),
        "move them into a script"));
  }
}

}  // namespace

const KeySet& step_keys() {
  static const KeySet keys = [] {
    KeySet all{.unsupported = {"shards", "speedup", "gang", "master", "worker", "gpus"}};
    for (const StepKeyReader& reader : kReaders) {
      all.known.emplace_back(reader.key);
    }
    return all;
  }();
  return keys;
}

Step read_step(const Value& value, const std::string& folder) {
  Step step{.name = value.key(), .recipe = {.folder = folder}};
  const Place& place = step.places[""] = value.key_place();
  check_name(step.name, "step", place);
  const std::string owner = "step " + in_quotes(step.name);
  for (const Value& member : value.members("run: ./program")) {
    step_keys().check(member, owner);
    const auto* reader = std::ranges::find(kReaders, member.key(), &StepKeyReader::key);
    if (reader->read != nullptr) {
      reader->read(member, step);
      step.places[member.key()] = member.place();
    }
  }
  if (step.recipe.run.empty()) {
    value.refuse_key(owner + " has no \"run\"", "add the command, like run: ./program");
  }
  check_recipe_size(step);
  return step;
}

}  // namespace limber::formats
