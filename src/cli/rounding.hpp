#pragma once

#include <utility>

#include "model/units.hpp"

// An amount that users will type back as a budget or a deadline must not be shown as less than it is.
namespace limber::cli {

/// To one that money_text() shows exactly.
inline Money shown_in_full(Money money) {
  std::int64_t unit = 10'000;
  while (unit > 1 && money.millionths / unit < 10) {
    unit /= 10;
  }
  return {(money.millionths + unit - 1) / unit * unit};
}

/// To one that duration_text() shows exactly.
inline Duration shown_in_full(Duration duration) {
  Duration unit = 1ms;
  for (const auto& [from, coarser] :
       {std::pair<Duration, Duration>{1s, 100ms}, {10s, 1s}, {1h, 1min}, {24h, 1h}}) {
    unit = duration > from ? coarser : unit;
  }
  return (duration + unit - 1us) / unit * unit;
}

}  // namespace limber::cli
