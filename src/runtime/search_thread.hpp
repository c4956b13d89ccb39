#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "model/search.hpp"
#include "wire/event_loop.hpp"

namespace limber::runtime {

/// Keeps planning off the event loop, one search at a time.
class SearchThread {
 public:
  /// `on_ended` is called on the loop, after each search.
  SearchThread(wire::EventLoop& loop, std::function<void()> on_ended);
  /// Does not wait for a search in hand, which is left to end by itself. The loop must not be run afterwards.
  ~SearchThread();

  void run(std::shared_ptr<Search> search);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace limber::runtime
