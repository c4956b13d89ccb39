#include "wire/event_loop.hpp"

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/basic_stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>
#include <utility>

namespace limber::wire {
namespace {

using Executor = asio::io_context::executor_type;
using SteadyClock = std::chrono::steady_clock;

/// Asio counts in nanoseconds, which overflow long before Time does.
constexpr Duration kLongestWait = std::chrono::years{100};

/// A completion handler that does nothing once `state` is gone, and keeps it alive while it runs.
template <typename State, typename Handler>
auto while_alive(State& state, Handler handler) {
  return [weak = state.weak_from_this(), handler = std::move(handler)](const asio::error_code& error,
                                                                       auto... rest) {
    const auto alive = weak.lock();
    if (alive && error != asio::error::operation_aborted) {
      handler(rest...);
    }
  };
}

/// Asio's handlers would make blocking calls all over the program fail with EINTR.
void restart_calls_after(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  action.sa_flags |= SA_RESTART;
  sigaction(signal, &action, nullptr);
}

/// The mask is inherited from whatever started this process.
void unblock(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
}

}  // namespace

struct EventLoop::State {
  asio::io_context context{1};
  asio::executor_work_guard<Executor> keep_running{context.get_executor()};
  Time started = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  SteadyClock::time_point started_steady = SteadyClock::now();
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  state_->context.run();
  state_->context.restart();
}

void EventLoop::stop() {
  state_->context.stop();
}

void EventLoop::post(std::function<void()> work) {
  asio::post(state_->context, std::move(work));
}

Time EventLoop::now() const {
  return state_->started + std::chrono::floor<Duration>(SteadyClock::now() - state_->started_steady);
}

asio::io_context& EventLoop::context() {
  return state_->context;
}

struct Timer::State : std::enable_shared_from_this<State> {
  State(EventLoop& its_loop, std::function<void()> callback)
      : loop(its_loop), timer(its_loop.context()), on_due(std::move(callback)) {}

  void set(Time when) {
    due = when;
    const Time now = loop.now();
    timer.expires_after(std::clamp(when, now, now + kLongestWait) - now);
    timer.async_wait(while_alive(*this, [this, when] {
      // A wait that has already run out cannot be cancelled, so it may come after its replacement was set.
      if (when == due) {
        due = kNever;
        on_due();
      }
    }));
  }

  EventLoop& loop;
  asio::basic_waitable_timer<SteadyClock, asio::wait_traits<SteadyClock>, Executor> timer;
  std::function<void()> on_due;
  Time due = kNever;
};

Timer::Timer(EventLoop& loop, std::function<void()> on_due)
    : state_(std::make_shared<State>(loop, std::move(on_due))) {}

Timer::~Timer() = default;

void Timer::fire_by(Time when) {
  if (when < state_->due) {
    state_->set(when);
  }
}

struct ReadWatch::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, int descriptor, std::function<void()> callback)
      : stream(loop.context(), descriptor), on_readable(std::move(callback)) {}

  // Each async_wait re-arms the descriptor, so epoll reports what is there already as a new edge. It comes in
  // the next round, behind all that is due. What epoll cannot watch, such as a file, counts as readable.
  void wait() {
    if (waiting || paused) {
      return;
    }
    waiting = true;
    stream.async_wait(asio::posix::descriptor_base::wait_read, while_alive(*this, [this] {
                        if (!paused) {
                          on_readable();
                        }
                        waiting = false;
                        wait();
                      }));
  }

  asio::posix::basic_stream_descriptor<Executor> stream;
  std::function<void()> on_readable;
  bool waiting = false;
  bool paused = false;
};

ReadWatch::ReadWatch(EventLoop& loop, int descriptor, std::function<void()> on_readable)
    : state_(std::make_shared<State>(loop, descriptor, std::move(on_readable))) {
  asio::error_code ignored;
  state_->stream.non_blocking(true, ignored);
  state_->wait();
}

ReadWatch::~ReadWatch() {
  pause();
  asio::error_code ignored;
  state_->stream.close(ignored);
}

int ReadWatch::descriptor() const {
  return state_->stream.native_handle();
}

void ReadWatch::pause() {
  state_->paused = true;
}

void ReadWatch::resume() {
  state_->paused = false;
  state_->wait();
}

void ReadWatch::when_writable(std::function<void()> on_writable) {
  state_->stream.async_wait(asio::posix::descriptor_base::wait_write,
                            while_alive(*state_, std::move(on_writable)));
}

struct SignalWatch::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, std::function<void(int)> callback)
      : signals(loop.context()), on_signal(std::move(callback)) {}

  void wait() {
    signals.async_wait(while_alive(*this, [this](int signal) {
      wait();
      on_signal(signal);
    }));
  }

  asio::basic_signal_set<Executor> signals;
  std::function<void(int)> on_signal;
};

SignalWatch::SignalWatch(EventLoop& loop, const std::vector<int>& signals, std::function<void(int)> on_signal)
    : state_(std::make_shared<State>(loop, std::move(on_signal))) {
  for (const int signal : signals) {
    state_->signals.add(signal);
    restart_calls_after(signal);
    unblock(signal);
  }
  state_->wait();
}

SignalWatch::~SignalWatch() = default;

}  // namespace limber::wire
