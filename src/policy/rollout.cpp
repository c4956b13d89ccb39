#include "policy/rollout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "policy/imagined_fleet.hpp"
#include "policy/recourse.hpp"

namespace limber::policy {
namespace {

/// A bundle is as long as all that is left of its batch over this.
constexpr double kRounds = 3;
constexpr double kManyLives = 2;

}  // namespace

class Rollout::Play {
 public:
  Play(Rollout& rollout, const Future& future, const Course& course)
      : rollout_(rollout),
        scene_(rollout.scene_),
        work_(scene_.work),
        future_(future),
        fleet_(scene_, future, course),
        recourse_(scene_, future, course),
        progress_(rollout.at_first_),
        queues_(scene_.shapes.size()) {}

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
    recourse_.on_busy(event.taken.cpus, event.at);
    queues_[shape_of(event.batch)].lanes += event.lanes;
    events_.push(event);
    const double length =
        (event.at - now_) * static_cast<double>(event.lanes) / static_cast<double>(event.tasks) + age;
    if (const auto shows_at = recourse_.watch(work_.batches[event.batch].step, now_, age, length)) {
      events_.push({.at = *shows_at, .batch = event.batch});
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
    recourse_.on_busy(-event.taken.cpus, event.at);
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
    const std::uint32_t step = work_.batches[batch].step;
    ImaginedFleet::Wish wish{shape_of(batch), future_.lengths[batch], std::min(queue.tasks, room),
                             queue.backlog, progress.foreseen_at};
    if (!recourse_.knows(step)) {
      // Nobody could know yet that it will soon be cleared.
      wish.backlog = kForever;
    }
    const auto unit = room > 0 ? fleet_.provide(wish, now_, retry_at) : std::nullopt;
    if (!unit) {
      return false;
    }
    const double each = future_.lengths[batch] / scene_.kinds[fleet_.units()[*unit].kind].speed;
    Event event = bundle_of(batch, *unit, std::min(room, fleet_.room_on(*unit, shape.needs)), each);
    const double turns = static_cast<double>(event.tasks) / static_cast<double>(event.lanes);
    const double luck =
        work_.batches[batch].position ? 1 : future_.chance(step, progress.waiting, std::max(turns, 1.0));
    event.at = now_ + each * luck * turns;
    span_lives(event, each);
    const double last_start = std::max(now_, event.at - each * luck);
    event.taken = fleet_.occupy(*unit, shape.needs, event.lanes);
    fleet_.note_start(*unit, batch, last_start);
    last_start_ = std::max(last_start_, last_start);
    recourse_.on_taken(step, static_cast<double>(event.tasks) * future_.lengths[batch] * shape.needs.cpus);
    progress.waiting -= event.tasks;
    offer(batch);
    if (progress.offered == 0) {
      queue.ranks.pop();
    }
    begin(event, 0);
    ++rollout_.effort_;
    return true;
  }

  /// How many tasks in a row each of `room` lanes may take without taking more than its share.
  double fair_turns(std::uint32_t batch, std::int64_t room) const {
    const Scene::Shape& shape = scene_.shapes[shape_of(batch)];
    const double lanes =
        std::min(fleet_.most_cpus() / shape.needs.cpus, static_cast<double>(shape.max_parallel));
    return static_cast<double>(progress_[batch].waiting) /
           (kRounds * std::max(lanes, static_cast<double>(room)));
  }

  /// Where its share would outlast many walltimes, a bundle goes on through them.
  void span_lives(Event& event, double each) {
    const Scene::Kind& kind = scene_.kinds[fleet_.units()[event.unit].kind];
    const double walltime = scene_.sources[kind.pool].walltime;
    if (walltime == kForever || fleet_.units()[event.unit].tasks > 0) {
      return;
    }
    const double in_life = std::max(1.0, std::floor(walltime / each - 0.5));
    const std::int64_t spare = (progress_[event.batch].offered - event.tasks) / event.lanes;
    const double lives = std::min(fair_turns(event.batch, event.lanes), static_cast<double>(spare)) / in_life;
    if (lives >= kManyLives) {
      event.at += fleet_.renew(event.unit, static_cast<std::int64_t>(lives), in_life * each);
      event.tasks += event.lanes * static_cast<std::int64_t>(lives) * static_cast<std::int64_t>(in_life);
    }
  }

  /// Each lane takes a share of what is left at once, so that many tasks need few events.
  Event bundle_of(std::uint32_t batch, std::uint32_t unit, std::int64_t room, double each) const {
    const Progress& progress = progress_[batch];
    Event event{.batch = batch, .unit = unit, .lanes = 1, .tasks = 1};
    if (progress.waiting == 1) {
      return event;
    }
    const ImaginedFleet::Unit& own = fleet_.units()[unit];
    const double turns = std::min(fair_turns(batch, room), (own.ends_at - now_) / each);
    if (turns >= 1 && progress.waiting / 2 >= Scene::kGrain) {
      // Tasks that trickle in are spread over all the lanes, even if they are fewer, or else the lanes would
      // split for good.
      event.lanes = room;
      event.tasks = std::min(progress.offered, room * static_cast<std::int64_t>(turns));
      return event;
    }
    // Near a batch's end each task counts, since the last of them decides when a worker is empty.
    event.lanes = std::min(progress.offered, room);
    event.tasks = event.lanes = own.workers == 1 ? std::max<std::int64_t>(1, event.lanes / 4) : event.lanes;
    return event;
  }

  void reconsider(std::uint32_t batch) {
    recourse_.on_shown(work_.batches[batch].step, now_, fleet_);
    rollout_.effort_ += std::ssize(work_.steps) / 16;
  }

  Rollout& rollout_;
  const Scene& scene_;
  const Work& work_;
  const Future& future_;
  ImaginedFleet fleet_;
  Recourse recourse_;
  std::vector<Progress> progress_;
  std::vector<Queue> queues_;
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
