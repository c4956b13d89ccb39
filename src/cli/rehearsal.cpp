#include "cli/rehearsal.hpp"

#include <fmt/format.h>

#include <algorithm>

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

bool has_machines(const Pool& pool, const MachineType& type) {
  const auto capacity = pool.behaviour.type_capacity.find(type.name);
  return pool.max > 0 && pool.behaviour.capacity != 0 &&
         (capacity == pool.behaviour.type_capacity.end() || capacity->second > 0);
}

/// The most that the machines open to a step can give one of its tasks.
struct Leeway {
  int cpus = 0;
  bool has_machine = false;
  /// At speed 1.
  Duration length{};
};

Leeway leeway_for(const Step& step, const Site& site) {
  Leeway most;
  for (const Pool& pool : site.pools) {
    if (!step.pools.empty() && std::ranges::find(step.pools, pool.name) == step.pools.end()) {
      continue;
    }
    for (const MachineType& type : pool.types) {
      most.cpus = std::max(most.cpus, type.size.cpus);
      if (type.size.holds(step.needs) && has_machines(pool, type)) {
        most.has_machine = true;
        most.length = std::max(most.length, pool.walltime ? type.length_of(*pool.walltime) : Duration::max());
      }
    }
  }
  return most;
}

/// What was measured outranks the estimate.
Duration least_length(const Step& step, const StepExperience& earlier) {
  return earlier.timings.empty() ? step.estimate.value_or(0s)
                                 : std::ranges::min(earlier.timings, {}, &Timing::length).length;
}

Result<> check_can_run(const RehearsalInput& input, StepIndex index) {
  const Workload& workload = input.workload;
  const Step& step = workload.job.steps[index];
  const std::vector<Duration>& lengths = workload.steps[index].lengths;
  const auto longest = std::ranges::max_element(lengths);
  const std::string subject =
      lengths.empty()
          ? fmt::format(R"(step "{}")", step.name)
          : fmt::format(R"(task "{}")", printable(workload.job.task_name(
                                            index, static_cast<Position>(longest - lengths.begin()))));
  const auto refuse = [&](const char* key, const std::string& why, const char* fix) {
    return fail(step.problem_at(key, fmt::format("{} can never run: {}", subject, why), fix));
  };
  const Leeway most = leeway_for(step, input.site);
  if (most.cpus == 0) {
    return refuse("pools", "no worker is started by hand in a rehearsal", "name one of the site's pools too");
  }
  if (step.needs.cpus > most.cpus) {
    return refuse("cpus",
                  fmt::format("it needs {} cpus, and the largest worker has {}", step.needs.cpus, most.cpus),
                  "raise `cpus` in the site file");
  }
  if (!most.has_machine) {
    return refuse("pools", "each pool that it fits has a `max` or a `capacity` of 0",
                  "raise one in the site file");
  }
  if (const Duration length = lengths.empty() ? least_length(step, input.earlier(index)) : *longest;
      length >= most.length) {
    return refuse("estimate",
                  fmt::format("it takes {}, and no worker's walltime leaves it more than {}",
                              duration_text(length), duration_text(most.length)),
                  "raise `walltime` in the site file");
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
    LIMBER_TRY(check_can_run(input, step));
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
