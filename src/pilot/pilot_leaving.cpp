// The part of Pilot that ends it: when it is released, is told to, or its machine's time is up.

#include <algorithm>

#include "pilot/grace.hpp"
#include "pilot/pilot.hpp"

namespace limber::pilot {
namespace {

constexpr Duration kLinger = kStopGrace + 3s;

/// Tasks are signalled this part of the walltime, or of the notice, before the machine's end.
constexpr int kGracesInSpan = 10;
constexpr Duration kLongestEndGrace = 30s;

}  // namespace

void Pilot::on(const ToldToEnd& /*told*/) {
  leave("it was told to end", now_ + kLinger);
}

void Pilot::on(const Reclaimed& reclaimed) {
  if (now_ + reclaimed.in < expiry_.gone_at) {
    expect_end(now_, reclaimed.in, "its machine was taken back");
    owes_expiring_ = true;
  }
}

void Pilot::obey(const order::Drain& /*drain*/) {
  owes_drained_ = true;
}

void Pilot::obey(const order::Dismiss& dismiss) {
  linger_until_ = now_;
  begin_exit({.why = dismiss.why});
  // It is no longer paid for, so the longer grace of an expiry is over.
  for (auto& [id, lane] : lanes_) {
    lane.kill_at = std::min(lane.kill_at, now_ + kStopGrace);
  }
}

void Pilot::expect_end(Time from, Duration span, const char* why) {
  const Time end = from + span;
  const Duration grace = std::min(span / kGracesInSpan, kLongestEndGrace);
  // The last third of the grace is for the reports.
  expiry_ = {.signal_at = std::min(end - grace, expiry_.signal_at),
             .kill_at = std::min(end - grace / 3, expiry_.kill_at),
             .gone_at = end,
             .why = why};
}

void Pilot::leave(const char* why, Time linger_until) {
  if (exit_) {
    return;
  }
  send(report::Leaving{});
  owes_drained_ = true;
  linger_until_ = linger_until;
  begin_exit({.why = why});
}

void Pilot::begin_exit(Exit exit) {
  if (!exit_) {
    exit_ = std::move(exit);
  }
  for (auto& [id, lane] : lanes_) {
    give_back(lane);
    stop(lane, Ending::kStopped);
  }
}

void Pilot::tend_expiry() {
  if (owes_expiring_ && link_ == Link::kUp) {
    owes_expiring_ = false;
    send(report::Expiring{life_left()});
  }
  if (exit_) {
    return;
  }
  if (now_ < expiry_.signal_at) {
    wake_by(expiry_.signal_at);
    return;
  }
  leave(expiry_.why, expiry_.gone_at);
  for (auto& [id, lane] : lanes_) {
    lane.kill_at = expiry_.kill_at;
  }
}

void Pilot::answer_drain_and_exit() {
  if (!lanes_.empty()) {
    return;
  }
  if (owes_drained_ && link_ == Link::kUp) {
    owes_drained_ = false;
    send(report::Drained{});
  }
  if (!exit_) {
    return;
  }
  if (link_ == Link::kUp && now_ < linger_until_) {
    wake_by(linger_until_);
    return;
  }
  exited_ = true;
  effects_.actions.emplace_back(*exit_);
}

Duration Pilot::life_left() const {
  return std::max(expiry_.signal_at - now_, Duration{});
}

}  // namespace limber::pilot
