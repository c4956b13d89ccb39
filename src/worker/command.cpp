#include "worker/command.hpp"

#include <algorithm>
#include <iterator>

namespace limber::worker {
namespace {

std::vector<std::string> words_to_run(std::string command) {
  if (is_plain_command(command)) {
    return split_at_blanks(command);
  }
  return {kShell, "-c", std::move(command)};
}

}  // namespace

Command::Command(const Recipe& recipe, const ItemShape& shape)
    : item_is_command_(recipe.form == Recipe::Form::kItemIsCommand) {
  add_words(recipe.wrapper, shape);
  if (recipe.form == Recipe::Form::kDirect) {
    add_words(recipe.run, shape);
  } else if (recipe.form == Recipe::Form::kShell && !recipe.run.empty()) {
    const Template command = parse_template(recipe.run.front(), shape);
    // The name of a column may hold a blank, which must not split its placeholder.
    const bool splits_cleanly = std::ranges::all_of(
        columns_named(recipe.run.front()),
        [](const auto& column) { return column.find_first_of(" \t\n") == std::string::npos; });
    if (splits_cleanly && needs_no_shell(command, shape)) {
      add_words(split_at_blanks(recipe.run.front()), shape);
    } else {
      add_words({kShell, "-c"}, shape);
      script_.emplace(command, shape);
    }
  }
}

void Command::add_words(const std::vector<std::string>& words, const ItemShape& shape) {
  for (const std::string& text : words) {
    Template word = parse_template(text, shape);
    const auto* whole = word.size() == 1 ? std::get_if<Placeholder>(&word.front()) : nullptr;
    if (whole == nullptr || !whole->is_several(shape)) {
      words_.push_back(std::move(word));
      continue;
    }
    for (std::size_t field = 0; field < shape.fields; ++field) {
      words_.push_back({Placeholder{whole->kind, field}});
    }
  }
}

Result<std::vector<std::string>> Command::words(const TaskValues& values) const {
  std::vector<std::string> words;
  words.reserve(words_.size() + 1);
  for (const Template& word : words_) {
    words.push_back(fill(word, values));
  }
  if (script_) {
    auto script = script_->text(values);
    LIMBER_TRY(script);
    words.push_back(std::move(*script));
  } else if (item_is_command_) {
    std::ranges::move(words_to_run(item_text(values.item)), std::back_inserter(words));
  }
  if (words.empty()) {
    return fail("the step has no command");
  }
  return words;
}

}  // namespace limber::worker
