#pragma once

#include <deque>
#include <functional>
#include <map>

#include "model/effects.hpp"
#include "runtime/journal_thread.hpp"
#include "runtime/step_items.hpp"

namespace limber::runtime {

/// Carries out effect::ListItems for one job, a step at a time, so that commits get their turn in between.
class ItemLister {
 public:
  struct Listed {
    event::ItemsListed event;
    /// For the user.
    std::string note;
    /// It failed through the journal's fault, and not the step's.
    bool is_unrecorded = false;
  };

  ItemLister(JournalThread& journal, event::JobSubmitted job, std::map<StepIndex, StepItems> already_read,
             std::function<void(Listed)> on_listed)
      : journal_(journal),
        job_(std::move(job)),
        already_read_(std::move(already_read)),
        on_listed_(std::move(on_listed)) {}

  void list(const effect::ListItems& wanted);
  bool is_idle() const { return queue_.empty(); }

 private:
  void list_first();

  JournalThread& journal_;
  event::JobSubmitted job_;
  std::map<StepIndex, StepItems> already_read_;
  std::function<void(Listed)> on_listed_;
  /// The first is in hand.
  std::deque<effect::ListItems> queue_;
};

}  // namespace limber::runtime
