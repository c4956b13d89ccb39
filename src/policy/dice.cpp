#include "policy/dice.hpp"

#include <array>

#include "estimate/log_normal.hpp"

namespace limber::policy {
namespace {

constexpr std::size_t kQuantiles = 512;

}  // namespace

std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9;
  return value ^ (value >> 32);
}

double tabled_quantile(std::uint64_t hash) {
  static const auto table = [] {
    std::array<double, kQuantiles> quantiles{};
    for (std::size_t index = 0; index < kQuantiles; ++index) {
      quantiles.at(index) = estimate::normal_quantile((static_cast<double>(index) + 0.5) / kQuantiles);
    }
    return quantiles;
  }();
  return table.at(hash % kQuantiles);
}

double Dice::share(Use use, std::uint64_t first, std::uint64_t second) const {
  return static_cast<double>(slot(use, first, second) % kQuantiles * 2 + 1) / (2 * kQuantiles);
}

std::uint64_t Dice::slot(Use use, std::uint64_t first, std::uint64_t second) const {
  const std::uint64_t key = scramble(scramble(first * 8 + static_cast<std::uint64_t>(use) + 1) + second);
  // Each of these operations permutes the slices.
  std::uint64_t slice = (future_ * (key | 1) + (key >> 8)) % futures_;
  slice ^= slice >> 2;
  slice = (slice * (key >> 16 | 1) + (key >> 24)) % futures_;
  const std::uint64_t width = kQuantiles / futures_;
  return slice * width +
         (use == Use::kTask || use == Use::kLoad ? scramble(key + future_) % width : width / 2);
}

}  // namespace limber::policy
