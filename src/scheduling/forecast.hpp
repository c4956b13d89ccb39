#pragma once

#include <optional>
#include <vector>

#include "scheduling/slots.hpp"
#include "scheduling/workflow.hpp"

namespace limber::scheduling {

/// Nothing for a task whose duration is unknown, or that has clearly outlasted it.
std::optional<Time> expected_end(const Workflow& workflow, const Lane& lane, Time now);

/// A job's future at the grain of steps. What is unknown is taken to need no time, so these are early bounds.
struct Forecast {
  struct Span {
    /// When the next of its tasks that are not yet ready can be.
    Time opens;
    /// When the next of its tasks ends, and when the last does.
    Time first_end;
    Time last_end;
  };

  std::vector<Span> steps;
  /// Nothing until the duration of a step that is under way is known.
  std::optional<Duration> time_left;
};

/// The cpus that a job is taken to have to itself.
struct Capacity {
  /// For the steps that are under way.
  int now = 0;
  /// For those still to come.
  int later = 0;
};

Forecast forecast(const Workflow& workflow, const Slots& slots, Capacity capacity, Time now);

}  // namespace limber::scheduling
