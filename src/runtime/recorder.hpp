#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/effects.hpp"
#include "runtime/journal_thread.hpp"
#include "store/output_file.hpp"

namespace limber::runtime {

/// Group commit: gathers records, and holds back the effects that wait for them.
class Recorder {
 public:
  /// What is to be written beside a batch, and what is to be done when the batch has been dealt with.
  struct Snapshot {
    std::vector<JobStatus> statuses;
    std::function<void(const std::vector<Effect>& held_back)> release;
  };

  /// `on_broken` is called once, on the first failure, before that batch is released.
  Recorder(wire::EventLoop& loop, JournalThread& journal, store::OutputFile& output,
           std::function<Snapshot(bool is_awaited)> take_snapshot,
           std::function<void(const Problem&)> on_broken);

  void add(std::vector<Record> records, std::vector<Effect> once_durable);
  /// Commits what it has, with a snapshot that `is_awaited`, and then calls back, also if that failed.
  void once_recorded(std::function<void()> then);
  /// Commits what it has without waiting for more.
  void hurry();
  /// Nothing more is written, since a later record must never be on disk without an earlier one.
  void break_down(const Problem& problem);

  bool is_idle() const {
    return !is_committing_ && records_.empty() && held_back_.empty() && awaiting_.empty();
  }
  bool is_broken() const { return is_broken_; }
  /// Tasks that were done, and are not in the journal.
  std::int64_t results_lost() const { return results_lost_; }

 private:
  void commit_by(Time when);
  void commit();

  wire::EventLoop& loop_;
  JournalThread& journal_;
  store::OutputFile& output_;
  std::function<Snapshot(bool)> take_snapshot_;
  std::function<void(const Problem&)> on_broken_;
  wire::Timer timer_;

  std::vector<Record> records_;
  std::vector<Effect> held_back_;
  std::vector<std::function<void()>> awaiting_;
  Time due_ = kNever;
  bool is_committing_ = false;
  bool is_broken_ = false;
  std::int64_t results_lost_ = 0;
};

}  // namespace limber::runtime
