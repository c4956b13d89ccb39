#pragma once

namespace limber::worker {

/// All of `limber-worker`. Gives its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace limber::worker
