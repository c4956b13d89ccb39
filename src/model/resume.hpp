#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "model/items.hpp"
#include "model/job.hpp"

// What `resume` keeps: which steps are still the same steps, and which items the same tasks.
namespace limber {

/// What a step's tasks do, without the limits that they run under. Journals store this text and later
/// releases compare with it, so it must never change for a given recipe: a key that is not set is left out.
std::string definition_text(const Recipe& recipe);

/// The latest definition that a job had under some name.
struct KnownStep {
  StepKey key{};
  std::string definition;
  /// As they were when it got its key.
  std::vector<StepKey> parents;
};

/// For each of Job::steps, the key that it keeps. It has none, and starts afresh, if it is new, is `from`,
/// has another definition, or has a parent that starts afresh or that it did not have.
std::vector<std::optional<StepKey>> kept_keys(const Job& job, const std::map<std::string, KnownStep>& known,
                                              std::optional<StepIndex> from);

/// Gives items the serials that they had in a step's earlier listings. The nth repeat of an item is the task
/// that its nth repeat was before. Takes 28 bytes an item, and holds no earlier listing.
class ItemMatcher {
 public:
  /// `items` must outlive it.
  explicit ItemMatcher(const Items& items);

  /// `serials` is as in Listing::serials.
  void match(const Items& earlier, std::span<const Serial> serials);
  std::size_t unmatched() const { return unmatched_; }

  /// As in Listing::serials. Items that matched nothing are numbered from `first_fresh`.
  std::vector<Serial> finish(Serial first_fresh) &&;

 private:
  struct Slot {
    std::uint32_t hash;
    Position first;
  };

  /// The item's slot, or the free one where it belongs. Its fields are in the order of `items_`.
  Slot& slot_of(const Item& item);

  const Items& items_;
  /// An open-addressed table of the distinct items.
  std::vector<Slot> slots_;
  /// By position: where the same item comes next.
  std::vector<Position> next_repeat_;
  std::vector<Serial> serials_;
  std::size_t unmatched_;
};

}  // namespace limber
