#include "sim/lengths.hpp"

#include <map>
#include <utility>
#include <vector>

namespace limber::sim {
namespace {

/// What a step's lengths are drawn around.
struct Centre {
  Duration mean{};
  /// By fingerprint.
  std::map<std::uint64_t, Duration> of_item;

  Duration of(const Item& item) const {
    const auto found = of_item.empty() ? of_item.end() : of_item.find(fingerprint(item));
    return found == of_item.end() ? mean : found->second;
  }
};

Centre centre_of(const Step& step, const std::vector<Timing>& timings) {
  if (timings.empty()) {
    return {.mean = step.estimate.value_or(Duration{})};
  }
  Centre centre;
  std::map<std::uint64_t, std::int64_t> repeats;
  for (const Timing& timing : timings) {
    centre.mean += timing.length;
    centre.of_item[timing.item] += timing.length;
    ++repeats[timing.item];
  }
  centre.mean /= std::ssize(timings);
  for (auto& [item, length] : centre.of_item) {
    length /= repeats[item];
  }
  return centre;
}

Bytes size_at(const std::vector<Bytes>& sizes, Position position) {
  return sizes.empty() ? 0 : sizes[position];
}

}  // namespace

TrueWork true_work(std::shared_ptr<const Workload> workload, const Experience* earlier, std::uint64_t seed) {
  const StepExperience unknown;
  std::vector<Centre> centres;
  for (StepIndex step = 0; step < workload->job.steps.size(); ++step) {
    const StepExperience& known =
        earlier != nullptr && step < earlier->steps.size() ? earlier->steps[step] : unknown;
    centres.push_back(centre_of(workload->job.steps[step], known.timings));
  }
  return [workload = std::move(workload), centres = std::move(centres), seed](StepIndex step,
                                                                              const pilot::Spawn& spawn) {
    const Position position = spawn.task.position;
    Work work;
    if (step < workload->steps.size()) {
      const RecordedStep& recorded = workload->steps[step];
      work.transferred = size_at(recorded.input_sizes, position) + size_at(recorded.output_sizes, position);
      if (!recorded.lengths.empty()) {
        work.length = recorded.lengths[position];
        return work;
      }
    }
    work.length =
        Random(seed, Random::Stream::kLength, {step, position}).around(centres[step].of(spawn.task.item));
    return work;
  };
}

}  // namespace limber::sim
