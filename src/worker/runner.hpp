#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "pilot/pilot.hpp"
#include "wire/event_loop.hpp"
#include "worker/capture.hpp"
#include "worker/descriptor.hpp"
#include "worker/spawner.hpp"

namespace limber::worker {

/// Starts, watches and measures tasks. It reaps all of this process's children, and destroying it kills the
/// tasks that still run.
class Runner {
 public:
  struct Settings {
    /// The worker's. Above it, memory is counted more exactly.
    Bytes memory = 0;
    std::filesystem::path spill_folder;
  };

  /// None is called from within a call to the runner, and each may make such calls.
  struct Handlers {
    /// Once for each spawn. `output` is null if there is none.
    std::function<void(pilot::ProcessEnded ended, std::shared_ptr<const TaskOutput> output)> on_ended;
    std::function<void(pilot::MemorySampled sample)> on_memory;
  };

  Runner(wire::EventLoop& loop, const Settings& settings, Handlers handlers);
  ~Runner();

  void spawn(pilot::Spawn spawn);
  void signal(const pilot::Signal& signal);

 private:
  struct PreparedStep;
  struct Stream;
  struct Task;

  std::shared_ptr<PreparedStep> prepared(const pilot::Spawn& spawn);
  Result<> start(Task& task);
  Result<> capture_unless_redirected(Descriptor& target, Stream& stream);
  void watch(Task& task);
  void watch_older_tasks();
  bool read_from(Stream& stream);
  void reap();
  void finish_if_done(Task& task);
  void finish(Task& task);
  void finish_overdue();
  void sample_memory();

  wire::EventLoop& loop_;
  Bytes memory_;
  Handlers handlers_;
  std::shared_ptr<Spill> spill_;
  Descriptor null_input_;
  /// Made for the first task, when every signal handler is in place.
  std::optional<Spawner> spawner_;
  std::vector<char> read_buffer_;
  std::map<StepKey, std::shared_ptr<PreparedStep>> steps_;
  std::map<AttemptId, std::unique_ptr<Task>> tasks_;
  wire::SignalWatch child_watch_;
  wire::Timer watch_timer_;
  wire::Timer finish_timer_;
  wire::Timer sample_timer_;
  Time next_sample_at_{};
};

}  // namespace limber::worker
