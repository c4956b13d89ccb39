// The part of Pilot that keeps its connection and its lease.

#include <algorithm>

#include "model/quantities.hpp"
#include "pilot/pilot.hpp"

namespace limber::pilot {
namespace {

constexpr Duration kFirstDialPause = 10ms;
constexpr Duration kLongestDialPause = 1s;
constexpr int kHeartbeatsInLease = 6;
constexpr int kMissedHeartbeats = 3;

}  // namespace

void Pilot::on(const Connected& /*connected*/) {
  link_ = Link::kGreeting;
  link_alive_at_ = now_;
  report::Hello hello = settings_.identity;
  hello.age = now_ - up_since_;
  for (const Held& held : held_) {
    hello.held.push_back(held.attempt);
  }
  if (expiry_.signal_at != kNever) {
    hello.life_left = life_left();
  }
  effects_.actions.emplace_back(Report{std::move(hello)});
}

void Pilot::on(const Disconnected& disconnected) {
  link_problem_ = disconnected.why;
  drop_link();
}

void Pilot::obey(const order::Welcome& welcome) {
  link_ = Link::kUp;
  link_problem_.clear();
  dial_pause_ = {};
  settings_.lease = welcome.lease;
  heartbeat_at_ = now_ + heartbeat_interval();
  if (exit_) {
    send(report::Leaving{});
  }
  for (const Held& held : held_) {
    if (held.outcome) {
      send(report::Finished{held.attempt, *held.outcome});
    }
  }
}

void Pilot::drop_link() {
  link_ = Link::kDown;
  dial_at_ = now_ + dial_pause_;
  dial_pause_ = std::clamp(dial_pause_ * 2, kFirstDialPause, kLongestDialPause);
  gathered_.clear();
  // The next Hello does not list them, which gives them back.
  for (auto& [id, lane] : lanes_) {
    lane.queued.clear();
  }
}

void Pilot::tend_link() {
  if (!exit_ && now_ >= heard_at_ + settings_.lease) {
    const std::string detail = link_problem_.empty() ? "" : ": " + link_problem_;
    begin_exit({.orderly = false,
                .why = "no word from the coordinator for " + duration_text(settings_.lease) + detail});
  }
  if (exit_) {
    return;
  }
  wake_by(heard_at_ + settings_.lease);

  if (link_ == Link::kGreeting || link_ == Link::kUp) {
    const Time give_up_at = link_alive_at_ + kMissedHeartbeats * heartbeat_interval();
    if (now_ >= give_up_at) {
      effects_.actions.emplace_back(HangUp{});
      drop_link();
    } else {
      wake_by(give_up_at);
    }
  }
  if (link_ == Link::kUp) {
    if (now_ >= heartbeat_at_) {
      send(report::Heartbeat{});
      heartbeat_at_ = now_ + heartbeat_interval();
    }
    wake_by(heartbeat_at_);
  }
  if (link_ == Link::kDown) {
    if (now_ >= dial_at_) {
      link_ = Link::kDialling;
      effects_.actions.emplace_back(Dial{});
    } else {
      wake_by(dial_at_);
    }
  }
}

void Pilot::send(Report report) {
  send_gathered();
  if (link_ == Link::kUp) {
    effects_.actions.emplace_back(std::move(report));
  }
}

void Pilot::send_gathered() {
  send_gathered_at_ = kNever;
  for (report::Finished& finished : std::exchange(gathered_, {})) {
    if (link_ == Link::kUp) {
      effects_.actions.emplace_back(Report{std::move(finished)});
    }
  }
}

Duration Pilot::heartbeat_interval() const {
  return std::min(settings_.lease / kHeartbeatsInLease, settings_.longest_heartbeat_interval);
}

}  // namespace limber::pilot
