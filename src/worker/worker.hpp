#pragma once

#include <filesystem>
#include <functional>

#include "pilot/pilot.hpp"

namespace limber::worker {

struct Settings {
  pilot::Settings pilot;
  /// Read afresh for each dial, since a restarted coordinator may have another port.
  std::filesystem::path ticket;
  /// Where output that is too large for memory waits.
  std::filesystem::path spill_folder;
  /// Told of each welcome.
  std::function<void(WorkerId id)> on_joined;
};

/// Does what the pilot says, until it says to exit.
pilot::Exit run(const Settings& settings);

}  // namespace limber::worker
