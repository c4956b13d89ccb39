#include "cli/command_job.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/settings.hpp"
#include "cli/streams.hpp"
#include "formats/item_files.hpp"
#include "model/placeholders.hpp"
#include "model/quantities.hpp"

namespace limber::cli {
namespace {

constexpr std::string_view kSourceMark = ":::";

struct Words {
  std::vector<std::string> command;
  std::vector<Table> sources;
};

Result<Words> split_at_sources(const std::vector<std::string>& all) {
  Words words;
  for (const std::string& word : all) {
    if (word == "::::" || word == ":::+" || word == "::::+") {
      return fail(
          fmt::format("`{}` is not supported", word),
          "use --each-line FILE, or a job file with `each: {csv: FILE}` for values that belong together");
    }
    if (word == kSourceMark) {
      words.sources.emplace_back();
    } else if (words.sources.empty()) {
      words.command.push_back(word);
    } else {
      words.sources.back().add_cell(word);
    }
  }
  if (words.command.empty() || words.command.front().empty()) {
    return fail("there is no command after --", "write it as in `limber run -- gzip {} ::: *.txt`");
  }
  if (std::ranges::any_of(words.sources, [](const Table& source) { return source.rows() == 0; })) {
    return fail("there are no items after :::", "list them there, or use --each-line FILE");
  }
  return words;
}

/// Gives nothing where the journal's items are to stand instead.
Result<SharedItems> read_list(store::Settings& settings, const char* key, ItemFile::Kind kind,
                              bool is_resumed) {
  if (settings.contains(setting::kListWasStream)) {
    return nullptr;
  }
  const std::filesystem::path path = path_of(settings, key);
  if (settings.at(key) == "-") {
    settings[setting::kListWasStream] = "yes";
    return formats::read_items(STDIN_FILENO, "standard input", kind);
  }
  std::error_code ignored;
  const Step list{.recipe = {.folder = settings.at(setting::kFolder)},
                  .each = ItemFile{kind, settings.at(key)}};
  if (is_resumed && formats::items_are_absent(list)) {
    tell(fmt::format("limber: {} is gone, so the job keeps the items that it had\n",
                     printable(path.string())));
    return nullptr;
  }
  // /dev/stdin can be a regular file, and yet be another one next time.
  if (!std::filesystem::is_regular_file(path, ignored) || path.string().starts_with("/dev/stdin") ||
      path.string().starts_with("/dev/fd/")) {
    settings[setting::kListWasStream] = "yes";
  }
  return formats::read_items(list);
}

/// The sources multiply in this order: --array, --each-line, and each `:::`.
Result<SharedItems> gather_items(store::Settings& settings, std::vector<Table> listed, bool is_resumed) {
  const auto range = parsed(settings, setting::kArray, parse_range);
  LIMBER_TRY(range);
  Items items;
  if (*range) {
    items.sources.emplace_back(**range);
  }
  if (settings.contains(setting::kEachLine)) {
    const auto kind =
        settings.contains(setting::kNull) ? ItemFile::Kind::kNulSeparated : ItemFile::Kind::kLines;
    auto lines = read_list(settings, setting::kEachLine, kind, is_resumed);
    if (!lines || *lines == nullptr || (items.sources.empty() && listed.empty())) {
      return lines;
    }
    items.sources.push_back((*lines)->sources.front());
  }
  std::ranges::move(listed, std::back_inserter(items.sources));
  return std::make_shared<const Items>(std::move(items));
}

Result<> refuse_mixtures(const store::Settings& settings) {
  if (settings.contains(setting::kNull) && !settings.contains(setting::kEachLine)) {
    return fail("-0 says how --each-line is read, and there is no --each-line",
                "add `--each-line -` for standard input");
  }
  if (settings.contains(setting::kCommands) &&
      (settings.contains(setting::kWords) || settings.contains(setting::kEachLine) ||
       settings.contains(setting::kArray))) {
    return fail("--commands is the whole job, and takes no other command or items");
  }
  if (!settings.contains(setting::kCommands) && !settings.contains(setting::kWords)) {
    return fail("there is nothing to run", "give a job file, a command after --, or --commands FILE");
  }
  return {};
}

Result<> append_item(std::vector<std::string>& command) {
  if (has_placeholder(item_text(command), {.fields = 2})) {
    tell("limber: {1} and {2} apply only with several sources, so they are left alone; with one, write {}\n");
  }
  if (command.size() > 1) {
    command.emplace_back("{}");
    return {};
  }
  // After a line end or one of these, the item would be a command of its own.
  std::string& script = command.front();
  script.erase(script.find_last_not_of(" \t\r\n") + 1);
  if (script.empty() ||
      (std::string_view(";&|(").find(script.back()) != std::string_view::npos && !script.ends_with("\\;"))) {
    return fail("an item that is appended to this command would be run as a program",
                "write {} where the item goes");
  }
  script += " {}";
  return {};
}

Result<> set_command(Recipe& recipe, std::vector<std::string> command, std::size_t fields) {
  recipe.form = command.size() == 1 ? Recipe::Form::kShell : Recipe::Form::kDirect;
  if (fields == 0 && std::ranges::count(command, "{}") > 0) {
    return fail("the command has {}, but there are no items",
                "list them after :::, or use --array RANGE or --each-line FILE (- for standard input)");
  }
  const auto takes_item = [&](const std::string& word) { return has_placeholder(word, {.fields = fields}); };
  if (fields > 0 && std::ranges::none_of(command, takes_item)) {
    LIMBER_TRY(append_item(command));
  }
  recipe.run = std::move(command);
  return {};
}

}  // namespace

Result<Job> command_job(store::Settings& settings, const StoredItems& stored) {
  LIMBER_TRY(refuse_mixtures(settings));
  const bool is_resumed = stored != nullptr;
  Step step{.name = "command", .recipe = {.folder = settings.at(setting::kFolder)}};
  std::string name;
  Result<SharedItems> items;

  if (const auto file = value_of(settings, setting::kCommands)) {
    name = *file == "-" ? "commands" : std::filesystem::path(*file).filename().string();
    step.recipe.form = Recipe::Form::kItemIsCommand;
    items = read_list(settings, setting::kCommands, ItemFile::Kind::kCommands, is_resumed);
  } else {
    auto words = split_at_sources(split_words(settings.at(setting::kWords)));
    LIMBER_TRY(words);
    name = printable(item_text(words->command), 40);
    const std::size_t fields =
        words->sources.size() + settings.count(setting::kArray) + settings.count(setting::kEachLine);
    LIMBER_TRY(set_command(step.recipe, std::move(words->command), fields));
    items = gather_items(settings, std::move(words->sources), is_resumed);
  }
  if (items && *items == nullptr) {
    items = stored(step);
  }
  LIMBER_TRY(items);
  step.each = *items;
  return Job{.name = name, .steps = {std::move(step)}};
}

}  // namespace limber::cli
