#pragma once

#include <cstdint>
#include <initializer_list>

#include "model/units.hpp"

namespace limber::sim {

/// In a million.
using Chance = std::int64_t;
inline constexpr Chance kAlways = 1'000'000;

/// SplitMix64. The standard's distributions differ between libraries; these draws are the same everywhere.
class Random {
 public:
  /// Keeps apart the draws that one seed is used for.
  enum class Stream : std::uint64_t { kLength, kMachine, kProvider, kNetwork, kScenario };

  Random(std::uint64_t seed, Stream stream, std::initializer_list<std::uint64_t> keys = {}) : state_(seed) {
    state_ = next() ^ static_cast<std::uint64_t>(stream);
    for (const std::uint64_t key : keys) {
      state_ = next() ^ key;
    }
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// Both ends included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(most - least + 1));
  }
  Duration between(Duration least, Duration most) { return Duration{between(least.count(), most.count())}; }

  bool happens(Chance chance) { return chance > 0 && between(0, kAlways - 1) < chance; }

  /// Bell-shaped, with a deviation of a tenth of the mean, and never more than three of those away.
  Duration around(Duration mean) {
    const Duration tenth = mean / 10;
    Duration sum = mean;
    for (int term = 0; term < 3; ++term) {
      sum += between(-tenth, tenth);
    }
    return sum;
  }

  /// By von Neumann's method, which needs no logarithm: a falling run of odd length accepts its first draw.
  Duration exponential(Duration mean) {
    for (Duration whole{};; whole += mean) {
      const std::uint64_t first = next();
      bool is_odd = true;
      for (std::uint64_t last = first, draw = next(); draw < last; last = draw, draw = next()) {
        is_odd = !is_odd;
      }
      if (is_odd) {
        return whole +
               Duration{static_cast<std::int64_t>((static_cast<__int128>(mean.count()) * first) >> 64)};
      }
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace limber::sim
