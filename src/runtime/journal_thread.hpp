#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "store/journal.hpp"
#include "wire/event_loop.hpp"

namespace limber::runtime {

/// Keeps the disk off the event loop. Work is done in the order in which it was given.
class JournalThread {
 public:
  JournalThread(wire::EventLoop& loop, store::Journal& journal);
  /// Waits for the work in hand, and drops the rest.
  ~JournalThread();

  /// Calls `work(journal)` on the thread, and then `then(its result)` on the loop.
  template <typename Work, typename Then>
  void run(Work work, Then then) {
    ++outstanding_;
    push([this, work = std::move(work), then = std::move(then)]() mutable {
      auto result = std::make_shared<decltype(work(journal_))>(work(journal_));
      loop_.post([this, result, then = std::move(then)]() mutable {
        --outstanding_;
        then(std::move(*result));
      });
    });
  }

  bool is_idle() const { return outstanding_ == 0; }

 private:
  void push(std::function<void()> work);
  void serve(const std::stop_token& stop);

  wire::EventLoop& loop_;
  store::Journal& journal_;
  /// Touched only on the loop.
  int outstanding_ = 0;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> queue_;
  std::jthread thread_;
};

}  // namespace limber::runtime
