#pragma once

#include <string>
#include <variant>
#include <vector>

#include "model/ids.hpp"

// What providers answer.
namespace limber {

namespace launch {

struct Accepted {
  std::string provider_id;
};
/// Certainly nothing was started.
struct Refused {
  enum class Kind {
    kFault,
    /// The site allows no more than it has just now: a quota, or a limit on queued jobs.
    kCeiling,
    /// It has no machine of this type just now.
    kNoCapacity,
  };

  std::string why;
  Kind kind = Kind::kFault;
};
/// Something may have been started. Only a listing can tell.
struct Unknown {
  std::string why;
};

}  // namespace launch

using LaunchResult = std::variant<launch::Accepted, launch::Refused, launch::Unknown>;

/// Something that exists at a provider and carries our tags.
struct Machine {
  WorkerId worker{};
  std::string provider_id;
  /// It waits its turn at the provider, and has not begun to boot. Not one that can never start.
  bool is_queued = false;

  bool operator==(const Machine&) const = default;
};

struct Inventory {
  std::vector<Machine> machines;
  /// A listing that failed or was cut short says nothing about what it lacks.
  bool complete = true;
};

}  // namespace limber
