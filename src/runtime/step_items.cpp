#include "runtime/step_items.hpp"

#include <fmt/format.h>

#include "formats/item_files.hpp"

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

}  // namespace

std::string source_of(const Step& step) {
  const auto* file = std::get_if<ItemFile>(&step.each);
  return file != nullptr ? fmt::format("{} {}", name_of(file->kind), file->path) : "given";
}

Result<StepItems> load_items(JobId job, const Step& step, store::Journal* journal) {
  const auto items = formats::read_items(step);
  if (items) {
    return StepItems{.items = *items};
  }
  if (journal == nullptr || !formats::items_are_absent(step)) {
    return fail(items.error());
  }
  const auto earlier = journal->earlier_items(job, step.name, source_of(step));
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
      const auto items = load_items(id, step, journal);
      LIMBER_TRY(items);
      known[index] = items->items;
      loaded[index] = *items;
    }
  }
  return loaded;
}

}  // namespace limber::runtime
