#include "runtime/step_items.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/item_files.hpp"
#include "model/quantities.hpp"

namespace limber::runtime {
namespace {

std::string_view name_of(ItemFile::Kind kind) {
  switch (kind) {
    case ItemFile::Kind::kGlob:
      return "glob";
    case ItemFile::Kind::kLines:
      return "lines";
    case ItemFile::Kind::kNulSeparated:
      return "nul-separated";
    case ItemFile::Kind::kCommands:
      return "commands";
    case ItemFile::Kind::kCsv:
      return "csv";
  }
  return {};
}

bool is_followed_glob(const Job& job, StepIndex index) {
  return std::get<ItemFile>(job.steps[index].each).kind == ItemFile::Kind::kGlob &&
         std::ranges::any_of(job.steps, [&](const Step& later) {
           const auto* same = std::get_if<SameItemsAs>(&later.each);
           return same != nullptr && same->step == index;
         });
}

std::set<std::string> paths_of(const Items& glob) {
  std::set<std::string> paths;
  for (Position position = 0; position < glob.size(); ++position) {
    paths.insert(glob.at(position).front());
  }
  return paths;
}

/// Those of `gone` whose task is done. A step that the journal does not have just now has none.
std::set<std::string> done_among(const std::set<std::string>& gone, TaskQuery query,
                                 store::Journal& journal) {
  std::set<std::string> done;
  for (auto page = journal.tasks(query); page && !page->empty(); page = journal.tasks(query)) {
    for (const TaskReport& task : *page) {
      if (task.attempt.verdict == Verdict::kDone && gone.contains(task.item)) {
        done.insert(task.item);
      }
    }
    query.from_step = page->back().step_index;
    query.from_position = page->back().position + 1;
  }
  return done;
}

Result<StepItems> with_consumed(JobId id, const Step& step, const SharedItems& matches,
                                store::Journal& journal) {
  const auto earlier = journal.earlier_items(id, step.name, source_of(step));
  LIMBER_TRY(earlier);
  if (*earlier == nullptr) {
    return StepItems{.items = matches};
  }
  std::set<std::string> paths = paths_of(*matches);
  std::set<std::string> gone = paths_of(**earlier);
  std::erase_if(gone, [&](const std::string& path) { return paths.contains(path); });
  if (gone.empty()) {
    return StepItems{.items = matches};
  }
  const auto stored = journal.status(id);
  LIMBER_TRY(stored);
  // After a crash, a task that has no result yet may have consumed its file too. Only a step without `after`
  // is read early enough to tell a crash by the job's state.
  const bool has_crashed = step.after.empty() && stored->state == JobState::kRunning;
  const auto kept = has_crashed ? gone : done_among(gone, {.job = id, .step = step.name}, journal);
  paths.insert(kept.begin(), kept.end());
  Table table;
  for (const std::string& path : paths) {
    table.add_cell(path);
  }
  return StepItems{
      .items = std::make_shared<const Items>(Items{.sources = {std::move(table)}}),
      .note = fmt::format("the glob of step {} has lost {}, and keeps {} for the steps that follow it",
                          step.name, count_text(std::ssize(gone), "file"), count_text(std::ssize(kept)))};
}

}  // namespace

std::string source_of(const Step& step) {
  const auto* file = std::get_if<ItemFile>(&step.each);
  return file != nullptr ? fmt::format("{} {}", name_of(file->kind), file->path) : "given";
}

Result<StepItems> load_items(JobId id, const Job& job, StepIndex index, store::Journal* journal) {
  const Step& step = job.steps[index];
  const auto items = formats::read_items(step);
  if (items) {
    return journal != nullptr && is_followed_glob(job, index) ? with_consumed(id, step, *items, *journal)
                                                              : StepItems{.items = *items};
  }
  if (journal == nullptr || !formats::items_are_absent(step)) {
    return fail(items.error());
  }
  const auto earlier = journal->earlier_items(id, step.name, source_of(step));
  LIMBER_TRY(earlier);
  if (*earlier == nullptr) {
    return fail(items.error());
  }
  LIMBER_TRY(formats::check_items(step, **earlier));
  return StepItems{
      .items = *earlier,
      .note = fmt::format(R"(nothing is at "{}" any more, so step {} keeps the items that it had)",
                          printable(std::get<ItemFile>(step.each).path), step.name)};
}

Result<std::map<StepIndex, StepItems>> load_first_items(JobId id, const Job& job, store::Journal* journal) {
  std::map<StepIndex, StepItems> loaded;
  std::vector<SharedItems> known(job.steps.size());
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    const Step& step = job.steps[index];
    if (!std::holds_alternative<ItemFile>(step.each)) {
      const auto* same = std::get_if<SameItemsAs>(&step.each);
      known[index] = same != nullptr ? known[same->step] : std::get<SharedItems>(step.each);
      if (known[index]) {
        LIMBER_TRY(formats::check_items(step, *known[index]));
      }
    } else if (step.after.empty()) {
      const auto items = load_items(id, job, index, journal);
      LIMBER_TRY(items);
      known[index] = items->items;
      loaded[index] = *items;
    }
  }
  return loaded;
}

}  // namespace limber::runtime
