#include "fleet/shortage.hpp"

#include <algorithm>
#include <limits>

namespace limber::fleet {
namespace {

constexpr Duration kFirstProbeAfter = 30s;
constexpr Duration kLongestProbeGap = 5min;

}  // namespace

int Shortage::allowance(Time now) const {
  return lasts_ ? std::max(places_, now >= probe_at_ ? 1 : 0) : std::numeric_limits<int>::max();
}

Time Shortage::opens_at(Time now) const {
  return allowance(now) == 0 ? probe_at_ : kNever;
}

void Shortage::on_launch(Time now) {
  if (!lasts_) {
    return;
  }
  if (places_ > 0) {
    --places_;
    return;
  }
  is_probing_ = true;
  pause_ = std::min(2 * pause_, kLongestProbeGap);
  probe_at_ = now + pause_;
}

void Shortage::on_accepted() {
  if (is_probing_) {
    lasts_ = is_probing_ = false;
    why_.clear();
  }
}

void Shortage::on_refused(Time now, const std::string& why) {
  if (!lasts_) {
    lasts_ = true;
    places_ = 0;
    // Where only one place had come free, the shortage is back at once, and so is its pause.
    pause_ = now < probe_at_ ? pause_ : kFirstProbeAfter;
    probe_at_ = now + pause_;
  }
  is_probing_ = false;
  why_ = why;
}

void Shortage::on_place_freed() {
  places_ += lasts_ ? 1 : 0;
}

}  // namespace limber::fleet
