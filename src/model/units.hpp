#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace limber {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;

/// Calendar time in a live run, time since zero in a simulated one. Deciding code is only ever handed it.
using Time = std::chrono::sys_time<Duration>;
inline constexpr Time kNever = Time::max();

using Bytes = std::int64_t;
inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Bytes kGiB = 1024 * kMiB;

/// In the currency of the pools' prices.
struct Money {
  std::int64_t millionths = 0;

  Money& operator+=(Money other) {
    millionths += other.millionths;
    return *this;
  }
  auto operator<=>(const Money&) const = default;
};

/// What a task reserves, or a worker offers.
struct Resources {
  int cpus = 0;
  Bytes memory = 0;

  bool holds(Resources task) const { return task.cpus <= cpus && task.memory <= memory; }

  /// How many such tasks fit side by side.
  std::int64_t slots_for(Resources task) const {
    if (!holds(task)) {
      return 0;
    }
    const std::int64_t by_cpus = cpus / task.cpus;
    return task.memory > 0 && memory / task.memory < by_cpus ? memory / task.memory : by_cpus;
  }

  Resources& operator+=(Resources other) {
    cpus += other.cpus;
    memory += other.memory;
    return *this;
  }
  Resources& operator-=(Resources other) { return *this += {-other.cpus, -other.memory}; }
  Resources operator*(std::int64_t count) const { return {static_cast<int>(cpus * count), memory * count}; }
  auto operator<=>(const Resources&) const = default;
};

}  // namespace limber
