#pragma once

#include <optional>
#include <variant>

#include "model/units.hpp"

namespace limber {

/// What gives way when the deadline is at risk.
enum class Prefer { kPerformance, kCost };

/// As the user wrote it: a length of time, or a date and time.
using Deadline = std::variant<Duration, Time>;

inline Time due_time(const Deadline& deadline, Time counted_from) {
  const auto* length = std::get_if<Duration>(&deadline);
  return length != nullptr ? counted_from + *length : std::get<Time>(deadline);
}

/// What a running job is held to.
struct Goal {
  std::optional<Time> deadline;
  /// Over the first run and each `resume`.
  std::optional<Money> budget;
  Prefer prefer = Prefer::kPerformance;

  bool operator==(const Goal&) const = default;
};

}  // namespace limber
