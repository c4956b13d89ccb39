// The part of Pilot that takes events, and runs tasks in lanes.

#include "pilot/pilot.hpp"

#include <algorithm>

#include "pilot/grace.hpp"

namespace limber::pilot {
namespace {

/// Only short tasks are prefetched. Behind one that runs this long, they are better off elsewhere.
constexpr Duration kPatience = 100ms;

/// With fewer tasks queued, a lane could run dry before the coordinator has heard and topped it up.
constexpr std::size_t kPlentyQueued = 6;

}  // namespace

Pilot::Pilot(Settings settings, Time now)
    : settings_(std::move(settings)),
      now_(now),
      up_since_(now + settings_.boot_delay),
      dial_at_(up_since_),
      heard_at_(dial_at_),
      link_alive_at_(dial_at_) {
  if (settings_.walltime) {
    expect_end(dial_at_, *settings_.walltime, "its walltime ended");
  }
}

Effects Pilot::handle(Time now, const Event& event) {
  if (exited_) {
    return {};
  }
  now_ = now;
  std::visit([this](const auto& happened) { on(happened); }, event);
  if (now_ >= send_gathered_at_) {
    send_gathered();
  }
  tend_expiry();
  tend_link();
  tend_lanes();
  wake_by(send_gathered_at_);
  answer_drain_and_exit();
  return std::exchange(effects_, {});
}

void Pilot::on(const Tick& /*tick*/) {}

void Pilot::on(const Order& order) {
  heard_at_ = link_alive_at_ = now_;
  std::visit([this](const auto& given) { obey(given); }, order);
}

void Pilot::on(const ProcessEnded& ended) {
  Lane* lane = lane_running(ended.attempt);
  if (lane == nullptr) {
    return;
  }
  Outcome outcome = ended.outcome;
  if (lane->stopping) {
    outcome.ending = *lane->stopping;
    outcome.code = 0;
    outcome.usage.peak_memory = std::max(outcome.usage.peak_memory, lane->memory_in_use);
  }
  const auto held = std::find_if(held_.rbegin(), held_.rend(),
                                 [&](const Held& one) { return one.attempt.id == ended.attempt; });
  held->outcome = outcome;
  const bool can_wait = outcome.ok() && lane->queued.size() >= kPlentyQueued;
  gathered_.push_back({lane->running, std::move(outcome)});
  send_gathered_at_ = std::min(send_gathered_at_, now_ + settings_.gather_time);
  if (!can_wait) {
    send_gathered();
  }

  if (lane->queued.empty()) {
    lanes_.erase(AttemptId{lane->running.lane});
    return;
  }
  const order::Assign next = std::move(lane->queued.front());
  lane->queued.pop_front();
  start(next, *lane);
}

void Pilot::on(const MemorySampled& sample) {
  Bytes total = 0;
  Lane* furthest_over = nullptr;
  Bytes most_over = 0;
  for (const auto& [attempt, in_use] : sample.in_use) {
    Lane* lane = lane_running(attempt);
    // What a task that is being stopped holds is as good as free.
    if (lane == nullptr || lane->stopping) {
      continue;
    }
    lane->memory_in_use = in_use;
    total += in_use;
    if (const Bytes over = in_use - lane->running.reserved.memory; over > most_over) {
      most_over = over;
      furthest_over = lane;
    }
  }
  if (total > settings_.identity.size.memory && furthest_over != nullptr) {
    stop(*furthest_over, Ending::kOutOfMemory);
  }
}

void Pilot::obey(const order::Define& define) {
  steps_[define.step->key] = define.step;
}

void Pilot::obey(const order::Assign& assign) {
  if (exit_ || !steps_.contains(assign.attempt.task.step)) {
    send(report::GaveBack{{assign.attempt.id}});
    return;
  }
  const auto [entry, is_new] = lanes_.try_emplace(assign.attempt.lane);
  if (is_new) {
    start(assign, entry->second);
  } else {
    entry->second.queued.push_back(assign);
  }
}

void Pilot::obey(const order::Recall& /*recall*/) {
  for (auto& [id, lane] : lanes_) {
    give_back(lane);
  }
}

void Pilot::obey(const order::Stop& stop) {
  for (auto& [id, lane] : lanes_) {
    if (lane.running.id == stop.attempt) {
      this->stop(lane, Ending::kStopped);
    } else if (std::erase_if(lane.queued, [&](const auto& one) { return one.attempt.id == stop.attempt; }) >
               0) {
      send(report::GaveBack{{stop.attempt}});
    }
  }
}

void Pilot::obey(const order::Acknowledge& acknowledge) {
  std::vector<AttemptId> sorted = acknowledge.attempts;
  std::ranges::sort(sorted);
  const auto is_acknowledged = [&](const Held& held) {
    return held.outcome && std::ranges::binary_search(sorted, held.attempt.id);
  };
  for (const Held& held : held_) {
    if (is_acknowledged(held)) {
      effects_.actions.emplace_back(Forget{held.attempt.id});
    }
  }
  std::erase_if(held_, is_acknowledged);
}

void Pilot::obey(const order::Heartbeat& /*heartbeat*/) {}

void Pilot::start(const order::Assign& assign, Lane& lane) {
  const auto& step = steps_.at(assign.attempt.task.step);
  lane.running = assign.attempt;
  lane.started = now_;
  lane.timeout_at = step->recipe.timeout ? now_ + *step->recipe.timeout : kNever;
  lane.kill_at = kNever;
  lane.stopping.reset();
  lane.memory_in_use = 0;
  held_.push_back({.attempt = assign.attempt});
  effects_.actions.emplace_back(Spawn{assign, step});
}

void Pilot::stop(Lane& lane, Ending why) {
  if (lane.stopping) {
    return;
  }
  lane.stopping = why;
  lane.timeout_at = kNever;
  // A task that is eating memory gets no grace in which to eat more.
  const bool at_once = why == Ending::kOutOfMemory;
  lane.kill_at = at_once ? kNever : now_ + kStopGrace;
  effects_.actions.emplace_back(
      Signal{lane.running.id, at_once ? Signal::Kind::kKill : Signal::Kind::kTerminate});
}

void Pilot::give_back(Lane& lane) {
  if (lane.queued.empty()) {
    return;
  }
  report::GaveBack returned;
  for (const order::Assign& queued : lane.queued) {
    returned.attempts.push_back(queued.attempt.id);
  }
  lane.queued.clear();
  send(std::move(returned));
}

void Pilot::tend_lanes() {
  for (auto& [id, lane] : lanes_) {
    if (now_ >= lane.timeout_at) {
      stop(lane, Ending::kTimedOut);
    }
    if (now_ >= lane.kill_at) {
      lane.kill_at = kNever;
      effects_.actions.emplace_back(Signal{lane.running.id, Signal::Kind::kKill});
    }
    if (now_ >= lane.started + kPatience) {
      give_back(lane);
    }
    wake_by(
        std::min({lane.timeout_at, lane.kill_at, lane.queued.empty() ? kNever : lane.started + kPatience}));
  }
}

void Pilot::wake_by(Time when) {
  effects_.wake_at = std::min(effects_.wake_at, when);
}

Pilot::Lane* Pilot::lane_running(AttemptId attempt) {
  const auto found =
      std::ranges::find_if(lanes_, [&](const auto& entry) { return entry.second.running.id == attempt; });
  return found == lanes_.end() ? nullptr : &found->second;
}

}  // namespace limber::pilot
