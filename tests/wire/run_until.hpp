#pragma once

#include <functional>
#include <stdexcept>

#include "wire/event_loop.hpp"

namespace limber::wire {

inline void run_for(EventLoop& loop, Duration time) {
  Timer timer(loop, [&loop] { loop.stop(); });
  timer.fire_by(loop.now() + time);
  loop.run();
}

/// Throws, and so ends the test, if `done` never holds.
inline void run_until(EventLoop& loop, const std::function<bool()>& done) {
  const Time deadline = loop.now() + 60s;
  while (!done()) {
    if (loop.now() > deadline) {
      throw std::runtime_error("what the test waits for did not happen");
    }
    run_for(loop, 1ms);
  }
}

}  // namespace limber::wire
