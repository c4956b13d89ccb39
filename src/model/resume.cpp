#include "model/resume.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <string_view>

namespace limber {
namespace {

constexpr std::uint32_t kUnmatched = std::numeric_limits<std::uint32_t>::max();

void add_line(std::string& text, std::string_view key, const std::vector<std::string>& values) {
  if (values.empty()) {
    return;
  }
  text.append(key).append(":");
  for (const std::string& value : values) {
    text += " \"";
    for (const char letter : value) {
      if (letter == '"' || letter == '\\') {
        text += '\\';
      }
      text += letter;
    }
    text += '"';
  }
  text += '\n';
}

void add_path(std::string& text, std::string_view key, const std::string& path) {
  if (!path.empty()) {
    add_line(text, key, {path});
  }
}

std::vector<std::string> sorted(std::vector<std::string> words) {
  std::sort(words.begin(), words.end());
  return words;
}

std::vector<std::string> in_lower_case(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), lower_case);
  return words;
}

std::string form_name(Recipe::Form form) {
  switch (form) {
    case Recipe::Form::kDirect:
      return "direct";
    case Recipe::Form::kShell:
      return "shell";
    case Recipe::Form::kItemIsCommand:
      return "commands";
  }
  return {};
}

std::uint32_t hash_of(const Item& item) {
  std::size_t hash = 0;
  for (const std::string& field : item) {
    hash = hash * 31 + std::hash<std::string>{}(field);
  }
  return static_cast<std::uint32_t>(hash);
}

/// For each of `columns`, its place in `earlier`, which has the same names.
std::vector<std::size_t> places_in(const std::vector<std::string>& earlier,
                                   const std::vector<std::string>& columns) {
  std::multimap<std::string_view, std::size_t> unused;
  for (std::size_t place = 0; place < earlier.size(); ++place) {
    unused.emplace(earlier[place], place);
  }
  std::vector<std::size_t> places;
  places.reserve(columns.size());
  for (const std::string& column : columns) {
    places.push_back(unused.extract(unused.lower_bound(column)).mapped());
  }
  return places;
}

Item rearranged(Item item, const std::vector<std::size_t>& places) {
  if (places.empty()) {
    return item;
  }
  Item fields;
  fields.reserve(places.size());
  for (const std::size_t place : places) {
    fields.push_back(std::move(item[place]));
  }
  return fields;
}

}  // namespace

std::string definition_text(const Recipe& recipe) {
  std::string text = "form: " + form_name(recipe.form) + "\n";
  add_line(text, "run", recipe.run);
  add_line(text, "wrapper", recipe.wrapper);
  for (const auto& [name, value] : recipe.env) {
    add_line(text, "env", {name, value});
  }
  add_path(text, "workdir", recipe.workdir);
  add_path(text, "stdout", recipe.stdout_path);
  add_path(text, "stderr", recipe.stderr_path);
  add_line(text, "inputs", sorted(recipe.inputs));
  add_line(text, "outputs", sorted(recipe.outputs));
  return text;
}

std::vector<std::optional<StepKey>> kept_keys(const Job& job, const std::map<std::string, KnownStep>& known,
                                              std::optional<StepIndex> from) {
  std::vector<std::optional<StepKey>> keys(job.steps.size());
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    const Step& step = job.steps[index];
    const auto found = known.find(step.name);
    if (index == from || found == known.end() || found->second.definition != definition_text(step.recipe)) {
      continue;
    }
    const std::vector<StepKey>& had = found->second.parents;
    const auto unchanged = [&](StepIndex parent) {
      return std::find(had.begin(), had.end(), keys[parent]) != had.end();
    };
    if (std::ranges::all_of(step.parents(), unchanged)) {
      keys[index] = found->second.key;
    }
  }
  return keys;
}

ItemMatcher::ItemMatcher(const Items& items)
    : items_(items),
      slots_(2 * items.size() + 1, Slot{.hash = 0, .first = kUnmatched}),
      next_repeat_(items.size()),
      serials_(items.size(), kUnmatched),
      unmatched_(items.size()) {
  for (auto position = static_cast<Position>(items.size()); position-- > 0;) {
    const Item item = items.at(position);
    Slot& slot = slot_of(item);
    next_repeat_[position] = slot.first;
    slot = {.hash = hash_of(item), .first = position};
  }
}

ItemMatcher::Slot& ItemMatcher::slot_of(const Item& item) {
  const std::uint32_t hash = hash_of(item);
  for (std::size_t index = hash % slots_.size();; index = (index + 1) % slots_.size()) {
    Slot& slot = slots_[index];
    if (slot.first == kUnmatched || (slot.hash == hash && items_.at(slot.first) == item)) {
      return slot;
    }
  }
}

void ItemMatcher::match(const Items& earlier, std::span<const Serial> serials) {
  // Letter case counts only while it can tell two columns apart.
  const bool is_exact = sorted(earlier.columns) == sorted(items_.columns);
  const std::vector<std::string> before = is_exact ? earlier.columns : in_lower_case(earlier.columns);
  const std::vector<std::string> now = is_exact ? items_.columns : in_lower_case(items_.columns);
  if (sorted(before) != sorted(now)) {
    return;
  }
  const std::vector<std::size_t> places = places_in(before, now);
  // By an item's first position: the repeat that its next one in `earlier` stands for.
  std::vector<Position> due(serials_.size());
  std::iota(due.begin(), due.end(), Position{0});

  const std::size_t count = earlier.size();
  for (Position old = 0; old < count && unmatched_ > 0; ++old) {
    const Position first = slot_of(rearranged(earlier.at(old), places)).first;
    if (first == kUnmatched || due[first] == kUnmatched) {
      continue;
    }
    const Position position = due[first];
    due[first] = next_repeat_[position];
    if (serials_[position] == kUnmatched) {
      serials_[position] = serials.empty() ? old : serials[old];
      --unmatched_;
    }
  }
}

std::vector<Serial> ItemMatcher::finish(Serial first_fresh) && {
  bool identity = true;
  for (Position position = 0; position < serials_.size(); ++position) {
    if (serials_[position] == kUnmatched) {
      serials_[position] = first_fresh++;
    }
    identity = identity && serials_[position] == position;
  }
  return identity ? std::vector<Serial>{} : std::move(serials_);
}

}  // namespace limber
