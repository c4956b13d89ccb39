#include "cli/feasibility.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/recall.hpp"
#include "model/quantities.hpp"

namespace limber::cli {
namespace {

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

std::string too_long_text(Duration length, const Leeway& most) {
  return fmt::format("it takes {}, and no worker's walltime leaves it more than {}", duration_text(length),
                     duration_text(most.length));
}

}  // namespace

Result<> check_can_run(const Workload& workload, StepIndex index, const Site& site,
                       const StepExperience& earlier) {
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
  const Leeway most = leeway_for(step, site);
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
  if (const Duration length = lengths.empty() ? least_length(step, earlier) : *longest;
      length >= most.length) {
    return refuse("estimate", too_long_text(length, most), "raise `walltime` in the site file");
  }
  return {};
}

Result<> check_walltimes(const Arguments& arguments, const Job& job, const Site& site) {
  std::optional<std::shared_ptr<const Experience>> history;
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    const Step& step = job.steps[index];
    if (!step.estimate || std::ranges::find(step.pools, kManualPool) != step.pools.end()) {
      continue;
    }
    const Leeway most = leeway_for(step, site);
    if (!most.has_machine || *step.estimate < most.length) {
      continue;
    }
    if (!history) {
      history = Memory(arguments).recall(job, site);
    }
    const bool is_recalled = *history && index < (*history)->steps.size();
    const Duration length = is_recalled ? least_length(step, (*history)->steps[index]) : *step.estimate;
    if (length >= most.length) {
      return fail(step.problem_at(
          "estimate", fmt::format(R"(step "{}" can never run: {})", step.name, too_long_text(length, most)),
          "raise `walltime` in the site file, or correct the estimate"));
    }
  }
  return {};
}

}  // namespace limber::cli
