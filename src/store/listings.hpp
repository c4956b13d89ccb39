#pragma once

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "model/records.hpp"
#include "store/database.hpp"
#include "store/schema.hpp"

// A step's items in the journal, and what came of them.
namespace limber::store {

/// Visits the ResultRows or SetbackRows of the serials from `first` to `last`, in order.
template <typename Row, typename Visit>
void for_each_attempt(Database& database, StepKey step, const Visit& visit, Serial first = 0,
                      Serial last = std::numeric_limits<Serial>::max()) {
  database.for_each<Row>("WHERE task BETWEEN ? AND ? ORDER BY task",
                         {task_number(step, first), task_number(step, last)}, visit);
}

/// The present one first.
std::vector<ListingRow> listings_of(Database& database, StepKey step);

/// The serials of `items`, given the step's `earlier` listings, and the row for them: one of `earlier` if
/// they were listed from `source` before, else a new one that has no chunks.
std::pair<Listing, ListingRow> match_listing(Database& database, StepKey step,
                                             const std::vector<ListingRow>& earlier, const SharedItems& items,
                                             const std::string& source);

/// Fills in the rest of a listing from the step's attempts.
void add_progress(Database& database, StepKey step, Listing& listing);

/// Of the step's present items: done, failed, and the rest as waiting. Nothing if it has no listing.
std::optional<TaskCounts> count_results(Database& database, StepKey step);

}  // namespace limber::store
