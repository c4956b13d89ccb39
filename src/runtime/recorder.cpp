#include "runtime/recorder.hpp"

#include <algorithm>
#include <iterator>

#include "fleet/patience.hpp"

namespace limber::runtime {
namespace {

/// A result can wait this long for company: its worker keeps it until it is acknowledged.
constexpr Duration kGatherTime = 50ms;

bool can_wait(const Effect& effect) {
  const auto* send = std::get_if<effect::Send>(&effect);
  return send != nullptr && std::holds_alternative<order::Acknowledge>(send->order);
}

bool is_finished_work(const Record& record) {
  const auto* attempt = std::get_if<AttemptRecord>(&record);
  return attempt != nullptr && attempt->verdict == Verdict::kDone;
}

}  // namespace

Recorder::Recorder(wire::EventLoop& loop, JournalThread& journal, store::OutputFile& output,
                   std::function<Snapshot(bool)> take_snapshot, std::function<void(const Problem&)> on_broken)
    : loop_(loop),
      journal_(journal),
      output_(output),
      take_snapshot_(std::move(take_snapshot)),
      on_broken_(std::move(on_broken)),
      timer_(loop, [this] { commit(); }) {}

void Recorder::add(std::vector<Record> records, std::vector<Effect> once_durable) {
  if (records.empty() && once_durable.empty()) {
    return;
  }
  const bool is_urgent = !std::ranges::all_of(once_durable, can_wait);
  std::ranges::move(records, std::back_inserter(records_));
  std::ranges::move(once_durable, std::back_inserter(held_back_));
  commit_by(loop_.now() + (is_urgent ? Duration{} : kGatherTime));
}

void Recorder::once_recorded(std::function<void()> then) {
  awaiting_.push_back(std::move(then));
  commit_by(loop_.now());
}

void Recorder::hurry() {
  if (!records_.empty() || !held_back_.empty()) {
    commit_by(loop_.now());
  }
}

void Recorder::break_down(const Problem& problem) {
  if (!std::exchange(is_broken_, true)) {
    on_broken_(problem);
  }
}

void Recorder::commit_by(Time when) {
  due_ = std::min(due_, when);
  timer_.fire_by(due_);
}

void Recorder::commit() {
  if (is_committing_) {
    return;
  }
  if (loop_.now() < due_) {
    timer_.fire_by(due_);
    return;
  }
  is_committing_ = true;
  due_ = loop_.now() + fleet::kIdleCommitGap;
  const auto results = std::ranges::count_if(records_, is_finished_work);
  Snapshot snapshot = take_snapshot_(!awaiting_.empty());

  auto write = [&output = output_, records = std::exchange(records_, {}),
                statuses = std::move(snapshot.statuses),
                skip = is_broken_](store::Journal& journal) -> Result<> {
    if (skip) {
      return fail("the journal is broken");
    }
    // A result must not point at output that a power cut can still take.
    LIMBER_TRY(output.sync());
    return journal.commit(records, statuses);
  };
  auto then = [this, results, held_back = std::exchange(held_back_, {}),
               awaiting = std::exchange(awaiting_, {}),
               release = std::move(snapshot.release)](const Result<>& written) {
    is_committing_ = false;
    if (!written) {
      results_lost_ += results;
      break_down(written.error());
    }
    timer_.fire_by(due_);
    for (const std::function<void()>& call : awaiting) {
      call();
    }
    release(held_back);
  };
  journal_.run(std::move(write), std::move(then));
}

}  // namespace limber::runtime
