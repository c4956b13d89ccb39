#include "policy/urgency.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "estimate/log_normal.hpp"

namespace limber::policy {
namespace {

std::vector<double> expected_lengths(const Work& work, double boot) {
  const double guess = guessed_level(work, boot);
  std::vector<double> lengths;
  for (const Work::Batch& batch : work.batches) {
    const Work::Step& step = work.steps[batch.step];
    const double level = step.belief ? step.belief->level : std::max(guess, 2 * step.oldest_age);
    // Where nothing else tells tasks apart, the one with the larger input is more likely the long one.
    constexpr double kNudge = 1e-4;
    lengths.push_back(std::max(level * batch.weight, batch.at_least) *
                      (1 + kNudge * std::log1p(batch.input_size)));
  }
  return lengths;
}

/// The batch and the unfinished ones that it waits for; nothing if those are many.
std::vector<std::uint32_t> way_to(const Work& work, std::uint32_t goal) {
  constexpr std::size_t kLongestWay = 16;
  std::vector<std::uint32_t> way{goal};
  for (std::size_t next = 0; next < way.size(); ++next) {
    const Work::Batch& batch = work.batches[way[next]];
    if (!batch.position || way.size() + batch.after.size() > kLongestWay) {
      return {};
    }
    for (const std::uint32_t parent : batch.after) {
      if (std::ranges::count(way, parent) == 0) {
        way.push_back(parent);
      }
    }
  }
  return way;
}

void send_scouts(const Work& work, std::vector<double>& urgencies) {
  struct Scout {
    std::uint32_t batch = 0;
    double distance = std::numeric_limits<double>::infinity();
  };
  std::vector<Scout> scouts(work.steps.size());
  std::vector<double> distances(work.batches.size());
  for (std::uint32_t index = 0; index < work.batches.size(); ++index) {
    const Work::Batch& batch = work.batches[index];
    distances[index] = batch.waiting > 0 ? 1 : 0.5;
    for (const std::uint32_t parent : batch.after) {
      distances[index] += distances[parent];
    }
    Scout& scout = scouts[batch.step];
    if (std::pair(distances[index], -urgencies[index]) < std::pair(scout.distance, -urgencies[scout.batch])) {
      scout = {index, distances[index]};
    }
  }
  const double lead = std::ranges::max(urgencies);
  std::vector<bool> leads(urgencies.size());
  for (std::size_t step = 0; step < scouts.size(); ++step) {
    if (!work.steps[step].belief && std::isfinite(scouts[step].distance)) {
      for (const std::uint32_t batch : way_to(work, scouts[step].batch)) {
        leads[batch] = true;
      }
    }
  }
  for (std::size_t batch = 0; batch < urgencies.size(); ++batch) {
    urgencies[batch] += leads[batch] ? lead : 0;
  }
}

double lanes_for(const Work& work, const Work::Step& step, double cpus) {
  constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();
  const std::int64_t allowed = std::min(step.max_parallel.value_or(kAny), work.max_parallel.value_or(kAny));
  return std::max(1.0, std::min(std::floor(cpus / step.needs.cpus), static_cast<double>(allowed)));
}

}  // namespace

double guessed_level(const Work& work, double boot) {
  if (work.seen_levels.empty()) {
    // Nobody boots machines for much less.
    constexpr double kBoots = 5;
    constexpr double kLeastGuess = 300;
    return std::max(kLeastGuess, kBoots * boot);
  }
  return std::exp(std::accumulate(work.seen_levels.begin(), work.seen_levels.end(), 0.0) /
                  static_cast<double>(work.seen_levels.size()));
}

std::vector<double> urgencies(const Work& work, double boot) {
  const std::vector<double> lengths = expected_lengths(work, boot);
  std::vector<double> chains(lengths.size());
  for (std::size_t index = lengths.size(); index-- > 0;) {
    chains[index] += lengths[index];
    for (const auto* parents : {&work.batches[index].after, &work.batches[index].after_each}) {
      for (const std::uint32_t parent : *parents) {
        chains[parent] = std::max(chains[parent], chains[index]);
      }
    }
  }
  // An item is seen through its steps before the next is begun, which also shows each step early.
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    for (const std::uint32_t parent : work.batches[index].after_each) {
      chains[index] = std::max(chains[index], chains[parent] + estimate::kShortestSeconds);
    }
  }
  if (!chains.empty()) {
    send_scouts(work, chains);
  }
  return chains;
}

std::vector<Appraisal::Link> longest_chain(const Work& work, double cpus) {
  std::vector<double> lengths = expected_lengths(work, 0);
  std::vector<double> waiting_work(work.steps.size());
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    waiting_work[work.batches[index].step] +=
        lengths[index] * static_cast<double>(work.batches[index].waiting);
  }
  std::map<std::uint32_t, double> youngest;
  for (const Work::Running& task : work.running) {
    double& age = youngest.try_emplace(task.batch, task.age).first->second;
    age = std::min(age, task.age);
  }
  for (const auto& [batch, age] : youngest) {
    lengths[batch] -= work.batches[batch].waiting == 0 ? std::min(age, lengths[batch]) : 0;
  }
  std::vector<double> ends(lengths.size());
  std::vector<std::optional<std::uint32_t>> before(lengths.size());
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    const Work::Batch& batch = work.batches[index];
    const double lanes = lanes_for(work, work.steps[batch.step], cpus);
    const double turns = std::max(1.0, std::ceil(static_cast<double>(batch.waiting) / lanes));
    lengths[index] = std::max(lengths[index] * turns, waiting_work[batch.step] / lanes);
    for (const auto* parents : {&batch.after, &batch.after_each}) {
      for (const std::uint32_t parent : *parents) {
        before[index] = !before[index] || ends[parent] > ends[index] ? parent : before[index];
        ends[index] = std::max(ends[index], ends[parent]);
      }
    }
    ends[index] += lengths[index];
  }
  std::vector<Appraisal::Link> chain;
  auto next = ends.empty() ? std::nullopt
                           : std::optional<std::uint32_t>(std::ranges::max_element(ends) - ends.begin());
  for (; next; next = before[*next]) {
    const std::string& name = work.steps[work.batches[*next].step].name;
    if (chain.empty() || chain.back().step != name) {
      chain.push_back({.step = name});
    }
    chain.back().time += estimate::duration_of(lengths[*next]);
  }
  std::ranges::reverse(chain);
  return chain;
}

std::vector<Priorities> priorities_of(const Work& work, const std::vector<double>& urgencies,
                                      const std::vector<std::pair<JobId, std::size_t>>& steps_in_job) {
  std::vector<Priorities> jobs;
  jobs.reserve(steps_in_job.size());
  for (const auto& [job, steps] : steps_in_job) {
    jobs.push_back({.job = job, .steps = std::vector<Priorities::OfStep>(steps)});
  }
  for (std::size_t index = 0; index < work.batches.size(); ++index) {
    const Work::Batch& batch = work.batches[index];
    const Work::Step& step = work.steps[batch.step];
    Priorities::OfStep& own = std::ranges::find(jobs, step.job, &Priorities::job)->steps[step.index];
    const std::int64_t priority = estimate::duration_of(urgencies[index]).count();
    own.all = std::max(own.all, priority);
    if (batch.position && *batch.position < step.size) {
      own.tasks.resize(step.size);
      own.tasks[*batch.position] = priority;
    }
  }
  return jobs;
}

}  // namespace limber::policy
