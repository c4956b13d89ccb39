#include "runtime/search_thread.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

namespace limber::runtime {

struct SearchThread::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [this] { return loop == nullptr || next; });
      if (loop == nullptr) {
        return;
      }
      std::shared_ptr<Search> search = std::exchange(next, nullptr);
      is_busy = true;
      lock.unlock();
      search->run();
      search.reset();
      lock.lock();
      is_busy = false;
      if (loop != nullptr) {
        loop->post(on_ended);
      }
    }
  }

  std::mutex mutex;
  std::condition_variable wake;
  /// Null once the owner is gone.
  wire::EventLoop* loop = nullptr;
  std::function<void()> on_ended;
  std::shared_ptr<Search> next;
  bool is_busy = false;
};

SearchThread::SearchThread(wire::EventLoop& loop, std::function<void()> on_ended)
    : shared_(std::make_shared<Shared>()) {
  shared_->loop = &loop;
  shared_->on_ended = std::move(on_ended);
  thread_ = std::thread([shared = shared_] { shared->serve(); });
}

SearchThread::~SearchThread() {
  std::unique_lock lock(shared_->mutex);
  shared_->loop = nullptr;
  const bool is_busy = shared_->is_busy;
  lock.unlock();
  shared_->wake.notify_one();
  is_busy ? thread_.detach() : thread_.join();
}

void SearchThread::run(std::shared_ptr<Search> search) {
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->next = std::move(search);
  }
  shared_->wake.notify_one();
}

}  // namespace limber::runtime
