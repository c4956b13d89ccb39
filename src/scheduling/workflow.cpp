#include "scheduling/workflow.hpp"

#include <algorithm>
#include <utility>

namespace limber::scheduling {
namespace {

using Phase = StepRun::Phase;

/// What a blocked task becomes, given its own task in the `after_each` step.
TaskState following(TaskState parent) {
  if (!is_settled(parent)) {
    return TaskState::kBlocked;
  }
  return parent == TaskState::kDone ? TaskState::kReady : TaskState::kSkipped;
}

}  // namespace

Workflow::Workflow(const event::JobSubmitted& submitted, const Site& site)
    : id_(submitted.id),
      job_(submitted.job),
      goal_(submitted.goal),
      reruns_failed_(submitted.reruns_failed),
      steps_(job_->steps.size()) {
  for (StepIndex index = 0; index < steps_.size(); ++index) {
    const Step& spec = job_->steps[index];
    StepRun& run = steps_[index];
    run.key = submitted.keys[index];
    run.pools = pools_for(spec, site);
    run.most_memory = most_memory_for(spec, site);
    run.walltimes = walltimes_for(spec, site);
    const bool is_known = submitted.experience && submitted.experience->steps.size() == steps_.size();
    run.times = {spec.estimate, is_known ? submitted.experience->steps[index] : StepExperience{}};
    run.items_from = index;
    run.steps_awaited = spec.after.size();
    for (const StepIndex parent : spec.after) {
      steps_[parent].after_it.push_back(index);
    }
    if (const auto parent = each_parent(index)) {
      steps_[*parent].after_each_of_it.push_back(index);
      run.items_from = steps_[*parent].items_from;
    }
    pending_.insert(index);
  }
  if (job_->graph) {
    progress_.emplace(job_->graph, submitted.started);
    std::vector<Duration> lengths;
    for (const StepRun& run : steps_) {
      lengths.push_back(run.times.typical().value_or(1s));
    }
    outline_ = outline_of(*job_->graph, lengths);
  }
  rank_steps();
  review_pending();
}

Experience Workflow::experience() const {
  Experience seen;
  for (const StepRun& run : steps_) {
    seen.steps.push_back(run.times.experience());
  }
  return seen;
}

std::vector<effect::ListItems> Workflow::take_reached() {
  return std::exchange(reached_, {});
}

void Workflow::open(StepIndex index, Result<Listing> listing) {
  --listing_;
  if (listing) {
    fill(index, *std::move(listing));
  } else {
    steps_[index].problem = to_text(listing.error());
    end(index, Phase::kFailed);
  }
  if (progress_ && listing_ == 0) {
    start_graph();
  }
  review_pending();
}

void Workflow::fill(StepIndex index, Listing listing) {
  const Step& spec = job_->steps[index];
  StepRun& run = steps_[index];
  run.phase = Phase::kOpen;
  run.times.on_listed(listing);
  run.definition = std::make_shared<const StepDefinition>(StepDefinition{.key = run.key,
                                                                         .job = id_,
                                                                         .name = spec.name,
                                                                         .recipe = spec.recipe,
                                                                         .columns = listing.items->columns});

  const bool may_wait = progress_ || each_parent(index);
  TaskTable& table = run.tasks.emplace(std::move(listing), spec.needs.memory, run.most_memory,
                                       may_wait ? TaskState::kBlocked : TaskState::kReady);
  for (Position position = 0; may_wait && position < table.size(); ++position) {
    const TaskState state = standing(index, position);
    // The rest of a graph is left to start_graph().
    if (table.state(position) == TaskState::kBlocked && (!progress_ || state == TaskState::kAbsent)) {
      table.set_state(position, state);
    }
  }
  table.prioritise(std::exchange(run.priorities, {}));
  note_readiness(index);
  pending_.insert(index);
  pending_.insert(run.after_each_of_it.begin(), run.after_each_of_it.end());
}

std::optional<Position> Workflow::position_of(StepIndex index, Serial serial) {
  auto& table = steps_[index].tasks;
  return table ? table->position_of(serial) : std::nullopt;
}

bool Workflow::adopt(StepIndex index, Position position, int attempt_number) {
  // A blocked task can have started: its parent's result may not have reached the journal before a crash.
  const TaskState state = tasks(index).state(position);
  if (state > TaskState::kReady || attempt_number <= tasks(index).setbacks(position).attempts) {
    return false;
  }
  set_state(index, position, TaskState::kAssigned);
  return true;
}

void Workflow::put_back(StepIndex index, Position position, const std::optional<Setbacks>& setbacks) {
  if (setbacks) {
    steps_[index].tasks->set_setbacks(position, *setbacks);
  }
  const TaskState state = standing(index, position);
  if (is_settled(state)) {
    settle(index, position, state);
  } else {
    set_state(index, position, state);
  }
}

void Workflow::finish(StepIndex index, Position position, bool ok, Duration length) {
  if (ok) {
    steps_[index].times.on_done(position, length);
  }
  settle(index, position, ok ? TaskState::kDone : TaskState::kFailed);
}

void Workflow::note_cut_off(StepIndex index, Position position, Duration length) {
  steps_[index].times.on_cut_off(position, length);
  steps_[index].tasks->note_cut_off(position);
}

int Workflow::note_outlasted_walltime(StepIndex index, Position position, std::vector<PoolIndex> pools_left) {
  StepRun& run = steps_[index];
  // Only now is a longer-lived worker asked for, so the wait for one begins anew.
  run.passed_over_since.reset();
  StepRun::Outlasting& outlasting = run.walltimes_outlasted[position];
  outlasting.pools_left = std::move(pools_left);
  return ++outlasting.times;
}

std::optional<Duration> Workflow::expected_duration(StepIndex index) const {
  return steps_[index].times.typical();
}

std::optional<std::int64_t> Workflow::expected_tasks(StepIndex index) const {
  const auto known = known_tasks(index);
  return known ? known : steps_[steps_[index].items_from].times.earlier_tasks();
}

std::optional<std::int64_t> Workflow::known_tasks(StepIndex index) const {
  index = steps_[index].items_from;
  if (steps_[index].tasks) {
    return tasks(index).size();
  }
  const auto* items = std::get_if<SharedItems>(&job_->steps[index].each);
  return items != nullptr ? std::optional<std::int64_t>((*items)->size()) : std::nullopt;
}

StepStatus Workflow::status(StepIndex index) const {
  const StepRun& run = steps_[index];
  StepStatus status{.key = run.key, .name = job_->steps[index].name, .problem = run.problem};
  if (run.tasks) {
    status.tasks = {.waiting = run.tasks->unsettled() - run.lanes,
                    .running = run.lanes,
                    .done = run.tasks->count(TaskState::kDone),
                    .failed = run.tasks->count(TaskState::kFailed),
                    .skipped = run.tasks->count(TaskState::kSkipped)};
  } else if (run.phase == Phase::kFailed) {
    status.tasks.failed = 1;
  } else {
    (run.has_ended() ? status.tasks.skipped : status.tasks.waiting) = known_tasks(index).value_or(1);
  }
  return status;
}

TaskRef Workflow::first_unsettled() const {
  const bool is_listed = !has_ended() && steps_[first_unended_].tasks;
  return {.job = id_,
          .step = first_unended_,
          .position = is_listed ? tasks(first_unended_).first_unsettled() : 0};
}

// Of a task that has no result and no worker.
TaskState Workflow::standing(StepIndex index, Position position) const {
  if (progress_) {
    return progress_->standing(job_->graph->index_of(index, position));
  }
  const auto parent = each_parent(index);
  return parent ? following(tasks(*parent).state(position)) : TaskState::kReady;
}

std::optional<StepIndex> Workflow::each_parent(StepIndex index) const {
  const auto* same = std::get_if<SameItemsAs>(&job_->steps[index].each);
  return same != nullptr ? std::optional(same->step) : std::nullopt;
}

void Workflow::set_state(StepIndex index, Position position, TaskState state) {
  TaskTable& table = *steps_[index].tasks;
  const std::int64_t were_ready = table.count(TaskState::kReady);
  table.set_state(position, state);
  if (const std::int64_t are_ready = table.count(TaskState::kReady); are_ready != were_ready) {
    were_ready == 0 || are_ready == 0 ? note_readiness(index) : note_turn(index);
  }
  if (is_settled(state) && table.unsettled() == 0) {
    pending_.insert(index);
  }
}

void Workflow::settle(StepIndex index, Position position, TaskState state) {
  set_state(index, position, state);
  if (progress_) {
    progress_->on_settled(job_->graph->index_of(index, position), state, affected_);
    spread_through_graph();
  }
  std::vector<StepIndex> followers = steps_[index].after_each_of_it;
  while (!followers.empty()) {
    const StepIndex child = followers.back();
    followers.pop_back();
    if (!steps_[child].tasks || tasks(child).state(position) != TaskState::kBlocked) {
      continue;
    }
    set_state(child, position, standing(child, position));
    if (is_settled(tasks(child).state(position))) {
      followers.insert(followers.end(), steps_[child].after_each_of_it.begin(),
                       steps_[child].after_each_of_it.end());
    }
  }
  review_pending();
}

void Workflow::end(StepIndex index, Phase phase) {
  StepRun& run = steps_[index];
  run.phase = phase;
  while (!has_ended() && steps_[first_unended_].has_ended()) {
    ++first_unended_;
  }
  for (const StepIndex child : run.after_it) {
    // After a failure nothing more is awaited, and review() finds the failed parent.
    std::size_t& awaited = steps_[child].steps_awaited;
    awaited = phase == Phase::kPassed && awaited > 0 ? awaited - 1 : 0;
    pending_.insert(child);
  }
  pending_.insert(run.after_each_of_it.begin(), run.after_each_of_it.end());
}

void Workflow::review(StepIndex index) {
  const Step& spec = job_->steps[index];
  StepRun& run = steps_[index];
  const auto parent_index = each_parent(index);
  const StepRun* parent = parent_index ? &steps_[*parent_index] : nullptr;

  if (run.phase == Phase::kOpen && run.tasks->unsettled() == 0 &&
      (parent == nullptr || parent->has_ended())) {
    // Tasks that were skipped for a failure which their parent step allows are not held against this one.
    const bool passed =
        run.tasks->count(TaskState::kFailed) <= spec.allow_failures.of(std::ssize(*run.tasks)) &&
        (parent == nullptr || parent->phase == Phase::kPassed);
    end(index, passed ? Phase::kPassed : Phase::kFailed);
  }
  if (run.phase != Phase::kWaiting || run.steps_awaited > 0) {
    return;
  }
  const auto has_passed = [this](StepIndex before) { return steps_[before].phase == Phase::kPassed; };
  if (!std::ranges::all_of(spec.after, has_passed) ||
      (parent != nullptr && parent->has_ended() && !parent->tasks)) {
    end(index, Phase::kSkipped);
  } else if (parent == nullptr || parent->tasks) {
    run.phase = Phase::kListing;
    ++listing_;
    const auto* given = parent != nullptr ? &parent->tasks->items() : std::get_if<SharedItems>(&spec.each);
    reached_.push_back({.job = id_, .step = index, .items = given != nullptr ? *given : nullptr});
  }
}

void Workflow::review_pending() {
  while (!pending_.empty()) {
    review(pending_.extract(pending_.begin()).value());
  }
}

}  // namespace limber::scheduling
