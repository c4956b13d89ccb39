#include "policy/rollout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "policy/imagined_fleet.hpp"

namespace limber::policy {
namespace {

/// A task's age gives its length away before it ends: after this share of it, and no sooner than this share
/// of its age from now.
constexpr double kTellingShare = 0.6;
constexpr double kTellingAge = 0.5;
/// The share of the time left in which added workers are kept busy.
constexpr double kUsableWindow = 0.75;

}  // namespace

class Rollout::Play {
 public:
  Play(Rollout& rollout, const Future& future, const Course& course)
      : rollout_(rollout),
        scene_(rollout.scene_),
        work_(scene_.work),
        future_(future),
        adapts_(course.adapts && scene_.aim.deadline && scene_.aim.prefer == Prefer::kPerformance),
        fleet_(scene_, future, course),
        progress_(rollout.at_first_),
        queues_(scene_.shapes.size()) {
    for (std::uint32_t step = 0; step < work_.steps.size(); ++step) {
      const bool is_known = !is_doubtful(work_.steps[step]);
      steps_.push_back({.work = future.steps[step].work, .is_known = is_known, .is_watched = is_known});
    }
  }

  Forecast run() && {
    resume_loads();
    for (std::uint32_t batch = 0; batch < progress_.size(); ++batch) {
      progress_[batch].unfinished == 0 ? end_batch(batch) : offer(batch);
    }
    while (true) {
      const double retry_at = dispatch();
      if (lanes_ == 0 && retry_at == kForever && (events_.empty() || unfinished_ == 0)) {
        break;
      }
      now_ = std::min(retry_at, events_.empty() ? kForever : events_.top().at);
      while (!events_.empty() && events_.top().at <= now_) {
        const Event event = events_.top();
        events_.pop();
        event.tasks > 0 ? finish(event) : reconsider(event.batch);
      }
    }
    Forecast forecast = fleet_.settle(last_start_, end_);
    forecast.is_complete = unfinished_ == 0;
    return forecast;
  }

 private:
  /// The end of a bundle: `lanes` tasks side by side, and `tasks` in all. With no tasks, a step shows its
  /// length.
  struct Event {
    double at = 0;
    std::uint32_t batch = 0;
    std::uint32_t unit = 0;
    std::int64_t lanes = 0;
    std::int64_t tasks = 0;
    Resources taken;

    bool operator>(const Event& other) const { return at > other.at; }
  };

  struct Queue {
    std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ranks;
    std::int64_t tasks = 0;
    double backlog = 0;
    std::int64_t lanes = 0;
    bool is_blocked = false;
  };

  struct StepState {
    double work = 0;
    bool is_known = false;
    bool is_watched = false;
  };

  static constexpr std::uint32_t kNoUnit = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t shape_of(std::uint32_t batch) const { return scene_.shape_of[work_.batches[batch].step]; }

  void resume_loads() {
    for (const Progress& progress : progress_) {
      unfinished_ += progress.unfinished;
    }
    for (std::size_t index = 0; index < scene_.loads.size(); ++index) {
      const Scene::Load& load = scene_.loads[index];
      Event event{future_.remaining[index], load.batch, kNoUnit, load.tasks, load.tasks};
      if (load.crew < scene_.crews.size()) {
        event.unit = load.crew;
        event.at /= scene_.kinds[scene_.crews[load.crew].kind].speed;
        event.taken = fleet_.occupy(load.crew, scene_.shapes[shape_of(load.batch)].needs, load.tasks);
      }
      begin(event, load.age);
    }
  }

  void begin(const Event& event, double age) {
    lanes_ += event.lanes;
    queues_[shape_of(event.batch)].lanes += event.lanes;
    events_.push(event);
    if (const std::uint32_t step = work_.batches[event.batch].step;
        adapts_ && !std::exchange(steps_[step].is_watched, true)) {
      const double length =
          (event.at - now_) * static_cast<double>(event.lanes) / static_cast<double>(event.tasks) + age;
      const double shows_at =
          std::max(now_ - age + length * kTellingShare, std::min(event.at, age * kTellingAge));
      events_.push({.at = shows_at, .batch = event.batch});
    }
  }

  /// Brings the batch's queue up to date with how many of its tasks are ready.
  void offer(std::uint32_t batch) {
    Progress& progress = progress_[batch];
    const std::int64_t more = progress.ready() - progress.offered;
    Queue& queue = queues_[shape_of(batch)];
    if (more > 0 && progress.offered == 0) {
      queue.ranks.push(rollout_.rank_of_[batch]);
      progress.foreseen_at =
          rollout_.comes_unannounced_[batch] && progress.foreseen_at == 0 ? now_ : progress.foreseen_at;
    }
    progress.offered += more;
    queue.tasks += more;
    queue.backlog +=
        static_cast<double>(more) * future_.lengths[batch] * scene_.shapes[shape_of(batch)].needs.cpus;
  }

  void end_batch(std::uint32_t batch) {
    for (const Child& child : rollout_.children_[batch]) {
      if (!child.waits_for_each && --progress_[child.batch].awaited_batches == 0) {
        offer(child.batch);
      }
    }
  }

  void finish(const Event& event) {
    if (event.unit != kNoUnit) {
      fleet_.vacate(event.unit, event.taken, event.lanes, now_);
    }
    end_ = now_;
    lanes_ -= event.lanes;
    queues_[shape_of(event.batch)].lanes -= event.lanes;
    unfinished_ -= event.tasks;
    for (const Child& child : rollout_.children_[event.batch]) {
      if (child.waits_for_each) {
        progress_[child.batch].awaited_tasks -= event.tasks;
        offer(child.batch);
      }
    }
    if ((progress_[event.batch].unfinished -= event.tasks) == 0) {
      end_batch(event.batch);
    }
  }

  /// Returns when a task that found no worker may find one although nothing has ended.
  double dispatch() {
    double retry_at = kForever;
    for (Queue& queue : queues_) {
      queue.is_blocked = false;
    }
    const std::int64_t most_lanes = work_.max_parallel.value_or(std::numeric_limits<std::int64_t>::max());
    while (lanes_ < most_lanes) {
      Queue* first = nullptr;
      for (Queue& queue : queues_) {
        if (!queue.is_blocked && !queue.ranks.empty() &&
            (first == nullptr || queue.ranks.top() < first->ranks.top())) {
          first = &queue;
        }
      }
      if (first == nullptr) {
        break;
      }
      first->is_blocked = !place(*first, most_lanes - lanes_, retry_at);
    }
    rollout_.effort_ += std::ssize(queues_) / 16;
    return retry_at;
  }

  bool place(Queue& queue, std::int64_t job_room, double& retry_at) {
    const std::uint32_t batch = rollout_.by_rank_[queue.ranks.top()];
    const Scene::Shape& shape = scene_.shapes[shape_of(batch)];
    Progress& progress = progress_[batch];
    const std::int64_t room = std::min(job_room, shape.max_parallel - queue.lanes);
    const ImaginedFleet::Wish wish{shape_of(batch), future_.lengths[batch], std::min(queue.tasks, room),
                                   queue.backlog, progress.foreseen_at};
    const auto unit = room > 0 ? fleet_.provide(wish, now_, retry_at) : std::nullopt;
    if (!unit) {
      return false;
    }
    const std::uint32_t step = work_.batches[batch].step;
    const double each = future_.lengths[batch] / scene_.kinds[fleet_.units()[*unit].kind].speed;
    Event event{.batch = batch,
                .unit = *unit,
                .lanes = std::min({progress.offered, room, fleet_.room_on(*unit, shape.needs)})};
    // Near a batch's end each task counts, since the last of them decides when a worker is empty.
    const std::int64_t turns = turns_for(progress, *unit, each, shape);
    if (turns == 1 && fleet_.units()[*unit].workers == 1) {
      event.lanes = std::max<std::int64_t>(1, event.lanes / 4);
    }
    event.tasks = event.lanes * turns;
    const double luck = work_.batches[batch].position ? 1 : future_.chance(step, progress.waiting, turns);
    event.at = now_ + each * luck * static_cast<double>(turns);
    event.taken = fleet_.occupy(*unit, shape.needs, event.lanes);
    fleet_.note_start(*unit, batch, event.at - each * luck);
    last_start_ = std::max(last_start_, event.at - each * luck);
    steps_[step].work -= static_cast<double>(event.tasks) * future_.lengths[batch] * shape.needs.cpus;
    progress.waiting -= event.tasks;
    offer(batch);
    if (progress.offered == 0) {
      queue.ranks.pop();
    }
    begin(event, 0);
    ++rollout_.effort_;
    return true;
  }

  /// How many tasks in a row each lane takes at once: a share of what is left, so that many need few events.
  std::int64_t turns_for(const Progress& progress, std::uint32_t unit, double each,
                         const Scene::Shape& shape) const {
    if (progress.offered < 2 * Scene::kGrain) {
      return 1;
    }
    const double lanes =
        std::max(std::min(fleet_.most_cpus() / shape.needs.cpus, static_cast<double>(shape.max_parallel)),
                 static_cast<double>(fleet_.room_on(unit, shape.needs)));
    const double life = fleet_.units()[unit].ends_at - now_;
    const double turns = std::min(static_cast<double>(progress.offered) / (3 * lanes), life / each);
    return std::max<std::int64_t>(1, static_cast<std::int64_t>(turns));
  }

  /// Asks for the cpus that start all known work early enough for the chains behind it.
  void reconsider(std::uint32_t batch) {
    steps_[work_.batches[batch].step].is_known = true;
    const double boot = scene_.quickest_boot;
    double work = -fleet_.cpus() * boot;
    double cpus = 0;
    for (const std::uint32_t step : future_.by_chain) {
      if (steps_[step].is_known && steps_[step].work > 0) {
        work += steps_[step].work;
        const double window = scene_.aim.deadline.value_or(0) - future_.steps[step].chain - now_ - boot;
        cpus =
            std::max(cpus, work / (std::max(window, 0.0) * kUsableWindow + future_.steps[step].length / 2));
      }
    }
    rollout_.effort_ += std::ssize(steps_) / 16;
    fleet_.widen(cpus, now_);
  }

  Rollout& rollout_;
  const Scene& scene_;
  const Work& work_;
  const Future& future_;
  bool adapts_;
  ImaginedFleet fleet_;
  std::vector<Progress> progress_;
  std::vector<Queue> queues_;
  std::vector<StepState> steps_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  double now_ = 0;
  double last_start_ = 0;
  double end_ = 0;
  std::int64_t lanes_ = 0;
  std::int64_t unfinished_ = 0;
};

Rollout::Rollout(const Scene& scene, const std::vector<double>& urgencies)
    : scene_(scene),
      rank_of_(urgencies.size()),
      by_rank_(urgencies.size()),
      children_(urgencies.size()),
      at_first_(urgencies.size()),
      comes_unannounced_(urgencies.size()) {
  std::iota(by_rank_.begin(), by_rank_.end(), 0);
  std::ranges::stable_sort(by_rank_, std::greater{}, [&](std::uint32_t batch) { return urgencies[batch]; });
  for (const Scene::Load& load : scene.loads) {
    at_first_[load.batch].unfinished += load.tasks;
  }
  const Work& work = scene.work;
  const auto is_hard_to_time = [&](std::uint32_t batch) {
    return !work.steps[work.batches[batch].step].belief;
  };
  for (std::uint32_t index = 0; index < by_rank_.size(); ++index) {
    const Work::Batch& batch = work.batches[index];
    Progress& progress = at_first_[index];
    rank_of_[by_rank_[index]] = index;
    progress.waiting = batch.waiting;
    progress.unfinished += batch.waiting;
    progress.awaited_batches = std::ssize(batch.after);
    for (const std::uint32_t parent : batch.after) {
      children_[parent].push_back({index, false});
    }
    for (const std::uint32_t parent : batch.after_each) {
      children_[parent].push_back({index, true});
      progress.awaited_tasks += at_first_[parent].unfinished;
    }
    comes_unannounced_[index] = !work.steps[batch.step].is_counted ||
                                std::ranges::any_of(batch.after, is_hard_to_time) ||
                                std::ranges::any_of(batch.after_each, is_hard_to_time);
  }
}

Forecast Rollout::play(const Future& future, const Course& course) {
  effort_ += std::ssize(scene_.loads) + std::ssize(scene_.crews) + std::ssize(at_first_) / 4 + Scene::kGrain;
  return Play(*this, future, course).run();
}

}  // namespace limber::policy
