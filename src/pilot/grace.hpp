#pragma once

#include "model/units.hpp"

namespace limber::pilot {

/// From SIGTERM to SIGKILL.
inline constexpr Duration kStopGrace = 2s;

}  // namespace limber::pilot
