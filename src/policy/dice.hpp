#pragma once

#include <cstdint>

namespace limber::policy {

std::uint64_t scramble(std::uint64_t value);
/// The standard normal value that a hash picks.
double tabled_quantile(std::uint64_t hash);

/// The draws of one future out of a power of two. Over all futures, each draw falls once in each equal slice.
class Dice {
 public:
  enum class Use : std::uint64_t { kStep, kTask, kJob, kAge, kShare, kBoot, kLoad, kScale };

  Dice(int future, int futures)
      : future_(static_cast<std::uint64_t>(future)), futures_(static_cast<std::uint64_t>(futures)) {}

  /// Between 0 and 1. The same arguments give the same draw.
  double share(Use use, std::uint64_t first = 0, std::uint64_t second = 0) const;
  double normal(Use use, std::uint64_t first = 0, std::uint64_t second = 0) const {
    return tabled_quantile(slot(use, first, second));
  }

 private:
  std::uint64_t slot(Use use, std::uint64_t first, std::uint64_t second) const;

  std::uint64_t future_;
  std::uint64_t futures_;
};

}  // namespace limber::policy
