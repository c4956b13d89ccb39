#include "cli/rehearsal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/feasibility.hpp"
#include "cli/goal.hpp"
#include "cli/overrides.hpp"
#include "cli/recall.hpp"
#include "cli/resolve.hpp"
#include "cli/settings.hpp"
#include "cli/streams.hpp"
#include "formats/earlier_run.hpp"
#include "formats/item_files.hpp"
#include "formats/workload_file.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"
#include "scheduling/fit.hpp"

namespace limber::cli {
namespace {

/// What an earlier step will write is read only if it is there already, and not empty.
Result<> read_items_now(Job& job) {
  std::vector<SharedItems> known(job.steps.size());
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    Step& step = job.steps[index];
    if (std::holds_alternative<ItemFile>(step.each)) {
      if (!step.after.empty() && formats::items_are_absent(step)) {
        continue;
      }
      const auto items = formats::read_items(step);
      LIMBER_TRY(items);
      if (!step.after.empty() && (*items)->size() == 0) {
        continue;
      }
      step.each = *items;
    }
    const auto* same = std::get_if<SameItemsAs>(&step.each);
    known[index] = same != nullptr ? known[same->step] : std::get<SharedItems>(step.each);
    if (known[index]) {
      LIMBER_TRY(formats::check_items(step, *known[index]));
    }
  }
  return {};
}

Result<std::shared_ptr<const Experience>> read_experience(const Arguments& arguments,
                                                          const RehearsalInput& input) {
  const Job& job = input.workload.job;
  if (!input.settings.contains(setting::kEarlier)) {
    return job.graph ? nullptr : Memory(arguments).recall(job, input.site);
  }
  auto earlier = formats::read_earlier_run(path_of(input.settings, setting::kEarlier), job, input.site);
  LIMBER_TRY(earlier);
  return std::make_shared<const Experience>(*std::move(earlier));
}

void assume_earlier_counts(RehearsalInput& input) {
  for (StepIndex index = 0; index < input.workload.job.steps.size(); ++index) {
    Step& step = input.workload.job.steps[index];
    const std::int64_t count = std::min<std::int64_t>(input.earlier(index).tasks, limits::kItemsInStep);
    if (const auto* file = std::get_if<ItemFile>(&step.each); file != nullptr && count > 0) {
      input.notes.push_back(
          fmt::format("{} is not there yet, so step {} is taken to have {}, as in its earlier run",
                      printable(file->path), step.name, count_text(count, "task")));
      Items items;
      items.sources.emplace_back(Range{.first = 1, .count = static_cast<std::uint32_t>(count)});
      step.each = std::make_shared<const Items>(std::move(items));
    }
  }
}

}  // namespace

const StepExperience& RehearsalInput::earlier(StepIndex step) const {
  static const StepExperience nothing;
  return experience && step < experience->steps.size() ? experience->steps[step] : nothing;
}

Result<RehearsalInput> read_rehearsal(const Arguments& arguments) {
  RehearsalInput input{.settings = arguments.settings};
  LIMBER_TRY(note_folder(input.settings));
  find_site(input.settings);
  const auto overrides = read_overrides(input.settings);
  LIMBER_TRY(overrides);
  auto site = read_site(input.settings, overrides->jobs, formats::SiteUse::kRehearsal);
  LIMBER_TRY(site);
  input.site = *std::move(site);

  const Time now = calendar_now();
  // A mistake in an option should not wait until a large record has been read.
  LIMBER_TRY(goal_of(Job{}, input.settings, now));
  auto read = formats::read_workload(path_of(input.settings, setting::kJobFile));
  LIMBER_TRY(read);
  input.workload = std::move(read->workload);
  input.notes = std::move(read->notes);
  apply(*overrides, input.workload.job);
  const auto goal = goal_of(input.workload.job, input.settings, now);
  LIMBER_TRY(goal);
  input.goal = *goal;
  if (goal->deadline) {
    input.goal.deadline = Time(*goal->deadline - now);
  }

  Job& job = input.workload.job;
  if (!job.graph) {
    LIMBER_TRY(scheduling::check_fit(job, input.site));
    LIMBER_TRY(read_items_now(job));
  }
  auto experience = read_experience(arguments, input);
  LIMBER_TRY(experience);
  input.experience = *std::move(experience);
  for (StepIndex step = 0; step < job.steps.size(); ++step) {
    LIMBER_TRY(check_can_run(input.workload, step, input.site, input.earlier(step)));
  }
  assume_earlier_counts(input);
  return input;
}

void tell_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    tell(fmt::format("limber: {}\n", note));
  }
}

}  // namespace limber::cli
