#include "scheduling/placement.hpp"

#include "scheduling/walltime.hpp"

namespace limber::scheduling {
namespace {

/// Behind a task that no worker has the time for, this many of its step are tried, and as many steps of its
/// kind.
constexpr std::size_t kMostTriedBehind = 32;

class Matcher {
 public:
  Matcher(Workflow& workflow, const Slots& slots, Time now) : workflow_(workflow), slots_(slots), now_(now) {}

  std::optional<Match> run() {
    const ReadyOrder& order = workflow_.ready_order();
    for (const Turn& leader : order.leaders()) {
      if (!would_win(leader)) {
        break;
      }
      try_kind(order.kind_of(leader.step));
    }
    return best_;
  }

 private:
  bool would_win(const Turn& turn) const { return !best_ || turn < best_->turn; }

  void try_kind(const std::set<Turn>& kind) {
    std::size_t tried = 0;
    for (const Turn& turn : kind) {
      if (!would_win(turn) || tried++ > kMostTriedBehind) {
        return;
      }
      const StepRun& run = workflow_.step(turn.step);
      for (const auto& [wants, queue] : run.tasks->queues()) {
        if (queue.size > 0) {
          try_queue(turn.step, wants, queue.first());
        }
      }
      const Need least{.resources = workflow_.job().steps[turn.step].needs};
      if ((!best_ || best_->turn.step != turn.step) && !slots_.fullest_that_holds(least, run.pools, now_)) {
        return;
      }
    }
  }

  void try_queue(StepIndex step, Wants wants, Position first) {
    const StepRun& run = workflow_.step(step);
    const Need need{.resources = {workflow_.job().steps[step].needs.cpus, wants.memory},
                    .is_suspect = wants.is_suspect};
    if (!would_win(workflow_.turn_of(step, first)) || try_task(step, first, wants, need) ||
        !slots_.fullest_that_holds(need, run.pools, now_)) {
      return;
    }
    if (const auto worker = worker_worth_a_try(run, first, need, slots_, now_)) {
      best_ = {workflow_.turn_of(step, first), first, wants, *worker};
      return;
    }
    workflow_.note_passed_over(step, now_);
    const Duration too_long = life_needed(run, first);
    for (const Position position : run.tasks->near_front(wants, kMostTriedBehind)) {
      if (life_needed(run, position) < too_long && would_win(workflow_.turn_of(step, position))) {
        try_task(step, position, wants, need);
      }
    }
  }

  bool try_task(StepIndex step, Position position, Wants wants, Need need) {
    const StepRun& run = workflow_.step(step);
    need.length = life_needed(run, position);
    const auto worker = slots_.fullest_that_holds(need, run.pools, now_);
    if (worker) {
      best_ = {workflow_.turn_of(step, position), position, wants, *worker};
    }
    return worker.has_value();
  }

  Workflow& workflow_;
  const Slots& slots_;
  Time now_;
  std::optional<Match> best_;
};

}  // namespace

std::optional<Match> next_match(Workflow& workflow, const Slots& slots, Time now) {
  return workflow.room() > 0 ? Matcher(workflow, slots, now).run() : std::nullopt;
}

}  // namespace limber::scheduling
