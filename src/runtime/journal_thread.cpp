#include "runtime/journal_thread.hpp"

namespace limber::runtime {

JournalThread::JournalThread(wire::EventLoop& loop, store::Journal& journal)
    : loop_(loop), journal_(journal), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

JournalThread::~JournalThread() = default;

void JournalThread::push(std::function<void()> work) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(work));
  }
  wake_.notify_one();
}

void JournalThread::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    work();
    lock.lock();
  }
}

}  // namespace limber::runtime
