#pragma once

#include <map>
#include <string>

#include "store/journal.hpp"

// Getting a step's items from its glob or file, or else from the journal.
namespace limber::runtime {

struct StepItems {
  SharedItems items;
  /// For the user, if these are not what the glob or file gives now.
  std::string note;
};

/// What the journal is told of where the step's items came from.
std::string source_of(const Step& step);

/// For a step whose `each` is an ItemFile. Tasks often consume what they were given, so where a glob or file
/// that was read before is now empty or gone, the items of that time stand; and a glob keeps the consumed
/// items that an `after_each` step still needs. `journal` is null on a first run.
Result<StepItems> load_items(JobId id, const Job& job, StepIndex index, store::Journal* journal);

/// Loads and checks all the items that can be known before anything runs, so that a mistake costs nothing.
Result<std::map<StepIndex, StepItems>> load_first_items(JobId id, const Job& job, store::Journal* journal);

}  // namespace limber::runtime
