#include "policy/job_reading.hpp"

#include <algorithm>

#include "estimate/log_normal.hpp"

namespace limber::policy {

std::uint32_t JobReading::add_single(StepIndex step, Position position, double head,
                                     std::vector<std::uint32_t> after) {
  const estimate::StepTimes& times = workflow.step(step).times;
  const bool is_ready = after.empty();
  const auto batch = static_cast<std::uint32_t>(work.batches.size());
  work.batches.push_back({.step = places[step],
                          .waiting = 1,
                          .position = position,
                          .weight = times.weight(position, is_ready),
                          .input_size = is_ready ? times.input_size(position) : 0,
                          .at_least = times.known_to_outlast(position),
                          .head = head,
                          .after = std::move(after)});
  const auto lane = std::ranges::lower_bound(lanes[step], position, {}, &Lane::position);
  if (lane != lanes[step].end() && lane->position == position) {
    add_running(batch, step, *lane);
  }
  return batch;
}

void JobReading::add_running(std::uint32_t batch, StepIndex step, const Lane& lane) {
  --work.batches[batch].waiting;
  work.running.push_back(
      {batch, lane.worker, lane.age, workflow.step(step).times.weight(lane.position, true)});
}

double JobReading::typical_seconds(StepIndex step) const {
  return estimate::seconds(workflow.step(step).times.typical().value_or(Duration{}));
}

}  // namespace limber::policy
