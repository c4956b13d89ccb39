#include "scheduling/workflow.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "scheduling/fit.hpp"

namespace limber::scheduling {
namespace {

using Phase = StepRun::Phase;

/// How many of the latest tasks the measured duration follows.
constexpr int kDurationWindow = 32;

std::int64_t room_under(std::optional<int> limit, int in_use) {
  return std::max(0, limit.value_or(std::numeric_limits<int>::max()) - in_use);
}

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
      reruns_failed_(submitted.reruns_failed),
      steps_(job_->steps.size()) {
  for (StepIndex index = 0; index < steps_.size(); ++index) {
    const Step& spec = job_->steps[index];
    StepRun& run = steps_[index];
    run.key = submitted.keys[index];
    run.pools = pools_for(spec, site);
    run.most_memory = most_memory_for(spec, site);
    run.steps_awaited = spec.after.size();
    for (const StepIndex parent : spec.after) {
      steps_[parent].after_it.push_back(index);
    }
    if (const auto parent = each_parent(index)) {
      steps_[*parent].after_each_of_it.push_back(index);
    }
    pending_.insert(index);
  }
  rank_steps();
  review_pending();
}

std::vector<effect::ListItems> Workflow::take_reached() {
  return std::exchange(reached_, {});
}

void Workflow::open(StepIndex index, Result<Listing> listing) {
  const Step& spec = job_->steps[index];
  StepRun& run = steps_[index];
  --listing_;
  if (!listing) {
    run.problem = to_text(listing.error());
    end(index, Phase::kFailed);
    review_pending();
    return;
  }
  run.phase = Phase::kOpen;
  run.measured = listing->mean_wall;
  run.measurements = run.measured ? 1 : 0;
  run.definition = std::make_shared<const StepDefinition>(StepDefinition{.key = run.key,
                                                                         .job = id_,
                                                                         .name = spec.name,
                                                                         .recipe = spec.recipe,
                                                                         .columns = listing->items->columns});

  const auto parent = each_parent(index);
  TaskTable& table = run.tasks.emplace(*std::move(listing), spec.needs.memory, run.most_memory,
                                       parent ? TaskState::kBlocked : TaskState::kReady);
  for (Position position = 0; parent && position < table.size(); ++position) {
    if (table.state(position) == TaskState::kBlocked) {
      table.set_state(position, following(tasks(*parent).state(position)));
    }
  }
  note_readiness(index);
  pending_.insert(index);
  pending_.insert(run.after_each_of_it.begin(), run.after_each_of_it.end());
  review_pending();
}

Position Workflow::take(StepIndex index, Wants wants) {
  const Position position = steps_[index].tasks->take(wants);
  note_readiness(index);
  return position;
}

std::optional<Position> Workflow::position_of(StepIndex index, Serial serial) {
  auto& table = steps_[index].tasks;
  return table ? table->position_of(serial) : std::nullopt;
}

bool Workflow::adopt(StepIndex index, Position position, int attempt_number) {
  // A blocked task can have started: its parent's result may not have reached the journal before a crash.
  const TaskState state = tasks(index).state(position);
  if ((state != TaskState::kReady && state != TaskState::kBlocked) ||
      attempt_number <= tasks(index).setbacks(position).attempts) {
    return false;
  }
  set_state(index, position, TaskState::kAssigned);
  return true;
}

void Workflow::put_back(StepIndex index, Position position, const std::optional<Setbacks>& setbacks) {
  if (setbacks) {
    steps_[index].tasks->set_setbacks(position, *setbacks);
  }
  const auto parent = each_parent(index);
  const TaskState state = parent ? following(tasks(*parent).state(position)) : TaskState::kReady;
  if (is_settled(state)) {
    settle(index, position, state);
  } else {
    set_state(index, position, state);
  }
}

void Workflow::finish(StepIndex index, Position position, const Outcome& outcome) {
  if (outcome.ok()) {
    StepRun& run = steps_[index];
    run.measurements = std::min(run.measurements + 1, kDurationWindow);
    const Duration mean = run.measured.value_or(Duration{});
    run.measured = mean + (outcome.usage.wall - mean) / run.measurements;
  }
  settle(index, position, outcome.ok() ? TaskState::kDone : TaskState::kFailed);
}

void Workflow::count_lane(StepIndex index, int change) {
  steps_[index].lanes += change;
  lanes_ += change;
  cpus_in_use_ += change * job_->steps[index].needs.cpus;
}

std::int64_t Workflow::room() const {
  return closed_ ? 0 : room_under(job_->max_parallel, lanes_);
}

std::int64_t Workflow::room(StepIndex index) const {
  return std::min(room(), room_under(job_->steps[index].max_parallel, steps_[index].lanes));
}

std::optional<Duration> Workflow::expected_duration(StepIndex index) const {
  return steps_[index].measured ? steps_[index].measured : job_->steps[index].estimate;
}

std::optional<std::int64_t> Workflow::expected_tasks(StepIndex index) const {
  while (!steps_[index].tasks && each_parent(index)) {
    index = *each_parent(index);
  }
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
    (run.has_ended() ? status.tasks.skipped : status.tasks.waiting) = expected_tasks(index).value_or(1);
  }
  return status;
}

TaskRef Workflow::first_unsettled() const {
  const auto run = std::ranges::find_if_not(steps_, &StepRun::has_ended);
  return {.job = id_,
          .step = static_cast<StepIndex>(run - steps_.begin()),
          .position = run != steps_.end() && run->tasks ? run->tasks->first_unsettled() : 0};
}

std::optional<StepIndex> Workflow::each_parent(StepIndex index) const {
  const auto* same = std::get_if<SameItemsAs>(&job_->steps[index].each);
  return same != nullptr ? std::optional(same->step) : std::nullopt;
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
  for (std::size_t rank = order.size(); rank-- > 0;) {
    StepRun& run = steps_[order[rank]];
    run.rank = rank;
    const bool is_like_next = rank + 1 < order.size() && run.pools == steps_[order[rank + 1]].pools &&
                              job_->steps[order[rank]].needs == job_->steps[order[rank + 1]].needs;
    run.next_unlike_rank = is_like_next ? steps_[order[rank + 1]].next_unlike_rank : rank + 1;
  }
}

void Workflow::set_state(StepIndex index, Position position, TaskState state) {
  steps_[index].tasks->set_state(position, state);
  note_readiness(index);
}

void Workflow::settle(StepIndex index, Position position, TaskState state) {
  std::vector<std::pair<StepIndex, TaskState>> changes{{index, state}};
  while (!changes.empty()) {
    const auto [changed, to] = changes.back();
    changes.pop_back();
    set_state(changed, position, to);
    if (!is_settled(to)) {
      continue;
    }
    if (tasks(changed).unsettled() == 0) {
      pending_.insert(changed);
    }
    for (const StepIndex child : steps_[changed].after_each_of_it) {
      if (steps_[child].tasks && tasks(child).state(position) == TaskState::kBlocked) {
        changes.emplace_back(child, following(to));
      }
    }
  }
  review_pending();
}

void Workflow::note_readiness(StepIndex index) {
  if (tasks(index).count(TaskState::kReady) > 0) {
    ready_steps_.insert({steps_[index].rank, index});
  } else {
    ready_steps_.erase({steps_[index].rank, index});
  }
}

void Workflow::end(StepIndex index, Phase phase) {
  StepRun& run = steps_[index];
  run.phase = phase;
  ++ended_;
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
