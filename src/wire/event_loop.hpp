#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/units.hpp"

namespace asio {
class io_context;
}

// Asio, behind a header that is quick to compile. No callback runs after its owner is destroyed, and an owner
// may be destroyed from within its own callback. The loop must outlive all that was made with it.
namespace limber::wire {

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Until stop(). It may then be run again.
  void run();
  void stop();
  /// Runs `work` on the loop, after the handlers that are already due. Any thread may call this.
  void post(std::function<void()> work);

  /// Calendar time that moves steadily, whatever is done to the system's clock.
  Time now() const;

  asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> on_due);
  ~Timer();

  /// Makes it fire once, at `when` or at an earlier time that is already set. Cheap to call often.
  void fire_by(Time when);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls back whenever a descriptor has something to read or is at its end. The callback need not read all of
/// it, and may now and then find nothing. Takes the descriptor, makes it non-blocking, and closes it.
class ReadWatch {
 public:
  ReadWatch(EventLoop& loop, int descriptor, std::function<void()> on_readable);
  ~ReadWatch();

  int descriptor() const;

  /// Holds back `on_readable` until resume().
  void pause();
  void resume();
  /// Calls back once, when a write would no longer block.
  void when_writable(std::function<void()> on_writable);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, const std::vector<int>& signals, std::function<void(int)> on_signal);
  ~SignalWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace limber::wire
