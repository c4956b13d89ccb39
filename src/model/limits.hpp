#pragma once

#include <cstddef>

#include "model/units.hpp"

/// Input past one of these is refused. docs/reference.md lists them.
namespace limber::limits {

inline constexpr Bytes kYamlFile = 16 * kMiB;
inline constexpr int kYamlNesting = 32;
inline constexpr int kYamlAliases = 10'000;
/// With every alias written out.
inline constexpr std::size_t kYamlNodes = 2'000'000;

inline constexpr std::size_t kSteps = 10'000;
inline constexpr std::size_t kPools = 1'000;
inline constexpr int kWorkersInPool = 100'000;
inline constexpr int kCpus = 65'536;
inline constexpr int kRetries = 1'000;

inline constexpr std::size_t kItemsInStep = 20'000'000;
inline constexpr Bytes kItemFile = 512 * kMiB;
/// With all of its fields. Linux takes 128 KiB in one argument.
inline constexpr Bytes kItem = 64 * kKiB;
/// All the text that defines a step's command, environment and files.
inline constexpr Bytes kRecipe = 1 * kMiB;

inline constexpr Bytes kMessage = 8 * kMiB;

}  // namespace limber::limits
