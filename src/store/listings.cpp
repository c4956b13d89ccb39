#include "store/listings.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "model/resume.hpp"
#include "store/chunks.hpp"

namespace limber::store {
namespace {

std::vector<Serial> match_serials(Database& database, const std::vector<ListingRow>& earlier,
                                  const Items& items, Serial& serial_end) {
  if (earlier.empty()) {
    serial_end = static_cast<Serial>(items.size());
    return {};
  }
  ItemMatcher matcher(items);
  for (const ListingRow& row : earlier) {
    serial_end = std::max(serial_end, row.serial_end);
    if (matcher.unmatched() > 0) {
      const Listing listing = load_listing(database, row);
      matcher.match(*listing.items, listing.serials);
    }
  }
  if (matcher.unmatched() >= std::numeric_limits<Serial>::max() - serial_end) {
    throw Failure({.cause = "a step has had more than four billion different items",
                   .fix = "start it afresh with `limber resume --from STEP`"});
  }
  const Serial first_fresh = serial_end;
  serial_end += static_cast<Serial>(matcher.unmatched());
  return std::move(matcher).finish(first_fresh);
}

/// From a serial to its place in one listing.
class Positions {
 public:
  explicit Positions(const Listing& listing) : count_(listing.items->size()) {
    by_serial_.reserve(listing.serials.size());
    for (Position position = 0; position < listing.serials.size(); ++position) {
      by_serial_.emplace_back(listing.serials[position], position);
    }
    std::sort(by_serial_.begin(), by_serial_.end());
  }

  std::optional<Position> of(Serial serial) const {
    if (by_serial_.empty()) {
      return serial < count_ ? std::optional(serial) : std::nullopt;
    }
    const auto found = std::lower_bound(by_serial_.begin(), by_serial_.end(), std::pair(serial, Position{0}));
    return found != by_serial_.end() && found->first == serial ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::size_t count_;
  std::vector<std::pair<Serial, Position>> by_serial_;
};

}  // namespace

std::vector<ListingRow> listings_of(Database& database, StepKey step) {
  return database.all<ListingRow>("WHERE step = ? ORDER BY listed_in_commit DESC", {to_value(step)});
}

std::pair<Listing, ListingRow> match_listing(Database& database, StepKey step,
                                             const std::vector<ListingRow>& earlier, const SharedItems& items,
                                             const std::string& source) {
  for (const ListingRow& row : earlier) {
    if (row.item_count == items->size() && row.source == source) {
      if (Listing listing = load_listing(database, row); *listing.items == *items) {
        listing.items = items;
        return {std::move(listing), row};
      }
    }
  }
  ListingRow row{.step = step, .source = source, .item_count = items->size()};
  Listing listing{.items = items, .serials = match_serials(database, earlier, *items, row.serial_end)};
  return {std::move(listing), std::move(row)};
}

void add_progress(Database& database, StepKey step, Listing& listing) {
  const Positions positions(listing);
  for_each_attempt<SetbackRow>(database, step, [&](const SetbackRow& row) {
    if (const auto position = positions.of(row.serial())) {
      Setbacks& setbacks = listing.setbacks[*position];
      setbacks.attempts = std::max(setbacks.attempts, row.attempt.number);
      setbacks.retries_used += row.attempt.verdict == Verdict::kRetry ? 1 : 0;
      setbacks.raised_memory = std::max(setbacks.raised_memory, row.attempt.raised_memory);
    }
  });
  Duration wall{};
  for_each_attempt<ResultRow>(database, step, [&](const ResultRow& row) {
    if (const auto position = positions.of(row.serial())) {
      const bool done = row.attempt.verdict == Verdict::kDone;
      (done ? listing.done : listing.failed).push_back(*position);
      wall += done ? row.attempt.outcome.usage.wall : Duration{};
      listing.setbacks.erase(*position);
    }
  });
  std::sort(listing.done.begin(), listing.done.end());
  std::sort(listing.failed.begin(), listing.failed.end());
  if (!listing.done.empty()) {
    listing.mean_wall = wall / std::ssize(listing.done);
  }
}

std::optional<TaskCounts> count_results(Database& database, StepKey step) {
  const std::vector<ListingRow> rows = listings_of(database, step);
  if (rows.empty()) {
    return std::nullopt;
  }
  Listing listing = load_listing(database, rows.front());
  add_progress(database, step, listing);
  TaskCounts tasks{.done = std::ssize(listing.done), .failed = std::ssize(listing.failed)};
  tasks.waiting = static_cast<std::int64_t>(rows.front().item_count) - tasks.total();
  return tasks;
}

}  // namespace limber::store
