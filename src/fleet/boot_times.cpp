#include "fleet/boot_times.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace limber::fleet {
namespace {

constexpr std::ptrdiff_t kBootsKept = 32;
constexpr std::ptrdiff_t kBootsRecalled = 16;
/// So many recalled boots are dropped for each one that is seen.
constexpr std::ptrdiff_t kDisplacedByEach = 4;
/// Until a boot has been seen, the stated time is taken at its word, to within this part of it.
constexpr int kDoubtsInStated = 100;

}  // namespace

BootTimes::BootTimes(Duration stated) : stated_(stated) {
  summarise();
}

void BootTimes::recall(const std::vector<Duration>& earlier) {
  if (seen_.empty()) {
    recalled_.assign(earlier.end() - std::min(std::ssize(earlier), kBootsRecalled), earlier.end());
    summarise();
  }
}

void BootTimes::on_boot(Duration time) {
  seen_.push_back(time);
  if (std::ssize(seen_) > kBootsKept) {
    seen_.pop_front();
  }
  while (!recalled_.empty() &&
         std::ssize(recalled_) > kBootsRecalled - kDisplacedByEach * std::ssize(seen_)) {
    recalled_.pop_front();
  }
  summarise();
}

void BootTimes::summarise() {
  std::vector<Duration> boots = seen();
  boots.insert(boots.end(), recalled_.begin(), recalled_.end());
  if (boots.empty()) {
    mean_ = longest_ = stated_;
    deviation_ = stated_ / kDoubtsInStated;
    return;
  }
  const auto count = std::ssize(boots);
  mean_ = std::accumulate(boots.begin(), boots.end(), Duration{}) / count;
  longest_ = std::max(stated_, std::ranges::max(boots));
  if (count == 1) {
    // One boot has no spread of its own, but it does confirm the stated time or not.
    deviation_ = std::min(std::chrono::abs(mean_ - stated_), mean_ / 2);
    return;
  }
  __int128 squares = 0;
  for (const Duration boot : boots) {
    const __int128 off = (boot - mean_).count();
    squares += off * off;
  }
  const __int128 variance = squares / (count - 1);
  deviation_ = Duration{std::llround(std::sqrt(static_cast<double>(variance)))};
}

}  // namespace limber::fleet
