// The part of Workflow that says which ready task is next, and how many may run.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "scheduling/workflow.hpp"

namespace limber::scheduling {
namespace {

std::int64_t room_under(std::optional<int> limit, int in_use) {
  return std::max(0, limit.value_or(std::numeric_limits<int>::max()) - in_use);
}

}  // namespace

void Workflow::prioritise(const std::vector<Priorities::OfStep>& priorities) {
  if (!priorities.empty() && priorities.size() != steps_.size()) {
    return;
  }
  const Priorities::OfStep none;
  for (StepIndex index = 0; index < steps_.size(); ++index) {
    const Priorities::OfStep& of_step = priorities.empty() ? none : priorities[index];
    if (StepRun& run = steps_[index]; !run.tasks) {
      run.priorities = of_step;
    } else if (!run.has_ended()) {
      run.tasks->prioritise(of_step);
      note_turn(index);
    }
  }
}

Turn Workflow::turn_of(StepIndex index, Position position) const {
  return {tasks(index).priority(position), steps_[index].rank, index};
}

void Workflow::take(StepIndex index, Position position) {
  set_state(index, position, TaskState::kAssigned);
  if (tasks(index).count(TaskState::kReady) == 0) {
    steps_[index].passed_over_since.reset();
  }
}

void Workflow::note_passed_over(StepIndex index, Time now) {
  steps_[index].passed_over_since = steps_[index].passed_over_since.value_or(now);
}

void Workflow::count_lane(StepIndex index, int change) {
  steps_[index].lanes += change;
  lanes_ += change;
  cpus_in_use_ += change * job_->steps[index].needs.cpus;
  if (job_->steps[index].max_parallel) {
    note_turn(index);
  }
}

std::int64_t Workflow::room() const {
  return closed_ ? 0 : room_under(job_->max_parallel, lanes_);
}

std::int64_t Workflow::room(StepIndex index) const {
  return std::min(room(), room_under(job_->steps[index].max_parallel, steps_[index].lanes));
}

// The far end of an `after_each` chain goes first, so that an item runs through it without waiting for the
// others. Then large tasks, since small ones can fill what those leave and not the other way round.
void Workflow::rank_steps() {
  std::vector<int> depth(steps_.size());
  for (StepIndex index = 0; index < steps_.size(); ++index) {
    if (const auto parent = each_parent(index)) {
      depth[index] = depth[*parent] + 1;
    }
  }
  std::vector<StepIndex>& order = placement_order_;
  order.resize(steps_.size());
  std::iota(order.begin(), order.end(), StepIndex{0});
  std::ranges::stable_sort(order, std::greater{}, [&](StepIndex index) {
    return std::pair(depth[index], job_->steps[index].needs);
  });
  std::map<std::pair<Resources, std::vector<PoolIndex>>, std::size_t> kinds;
  std::vector<std::size_t> kind_of_step(steps_.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const StepIndex index = order[rank];
    steps_[index].rank = rank;
    kind_of_step[index] =
        kinds.try_emplace({job_->steps[index].needs, steps_[index].pools}, kinds.size()).first->second;
  }
  ready_order_ = ReadyOrder(std::move(kind_of_step));
}

void Workflow::note_readiness(StepIndex index) {
  if (tasks(index).count(TaskState::kReady) > 0) {
    ready_steps_.insert({steps_[index].rank, index});
  } else {
    ready_steps_.erase({steps_[index].rank, index});
  }
  note_turn(index);
}

void Workflow::note_turn(StepIndex index) {
  const StepRun& run = steps_[index];
  const auto priority = run.tasks->highest_priority();
  const bool could_start = priority && room_under(job_->steps[index].max_parallel, run.lanes) > 0;
  ready_order_.set(index, could_start ? std::optional(Turn{*priority, run.rank, index}) : std::nullopt);
}

}  // namespace limber::scheduling
