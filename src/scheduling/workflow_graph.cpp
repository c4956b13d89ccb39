// The part of Workflow that serves a job with a graph.

#include <utility>

#include "scheduling/workflow.hpp"

namespace limber::scheduling {

Time Workflow::admit_arrivals(Time now) {
  if (!progress_ || closed_ || has_ended()) {
    return kNever;
  }
  if (progress_->next_arrival() <= now) {
    progress_->admit(now, affected_);
    spread_through_graph();
    review_pending();
  }
  return progress_->next_arrival();
}

// Edges cross steps, so no task is ready until every step has said what it finished before a restart.
void Workflow::start_graph() {
  const TaskGraph& graph = progress_->graph();
  for (StepIndex index = 0; index < steps_.size(); ++index) {
    const auto& table = steps_[index].tasks;
    const TaskIndex first = graph.index_of(index, 0);
    for (TaskIndex task = first; task < graph.index_of(index + 1, 0); ++task) {
      const TaskState state = table ? table->state(task - first) : TaskState::kFailed;
      if (is_settled(state)) {
        progress_->on_settled(task, state, affected_);
      } else if (graph.parents(task).empty()) {
        affected_.push_back(task);
      }
    }
  }
  spread_through_graph();
}

void Workflow::spread_through_graph() {
  const TaskGraph& graph = progress_->graph();
  while (listing_ == 0 && !affected_.empty()) {
    const TaskIndex task = affected_.back();
    affected_.pop_back();
    const StepIndex index = graph.step_of(task);
    const Position position = task - graph.index_of(index, 0);
    if (!steps_[index].tasks || tasks(index).state(position) > TaskState::kBlocked) {
      continue;
    }
    const TaskState state = progress_->standing(task);
    set_state(index, position, state);
    if (is_settled(state)) {
      progress_->on_settled(task, state, affected_);
    }
  }
}

}  // namespace limber::scheduling
