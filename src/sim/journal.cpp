#include "sim/journal.hpp"

#include <algorithm>

#include "model/overloaded.hpp"
#include "model/resume.hpp"

namespace limber::sim {

void Journal::write(const Record& record) {
  std::visit(Overloaded{[&](const AttemptRecord& attempt) { attempts_.push_back(attempt); },
                        [&](const WorkerRecord& worker) { workers_[worker.id] = worker; },
                        [&](const DecisionRecord& decision) { decisions_.push_back(decision); }},
             record);
}

Listing Journal::list_items(StepKey step, const SharedItems& items) {
  StoredStep& stored = steps_[step];
  if (stored.listings.empty()) {
    stored.fresh_serial = static_cast<Serial>(items->size());
    return stored.listings.emplace_back(Listing{.items = items});
  }
  if (stored.listings.back().items != items) {
    ItemMatcher matcher(*items);
    std::for_each(stored.listings.rbegin(), stored.listings.rend(),
                  [&](const Listing& earlier) { matcher.match(*earlier.items, earlier.serials); });
    const auto fresh = static_cast<Serial>(matcher.unmatched());
    stored.listings.push_back({.items = items, .serials = std::move(matcher).finish(stored.fresh_serial)});
    stored.fresh_serial += fresh;
  }
  Listing listing = stored.listings.back();
  add_results(step, listing);
  return listing;
}

const Listing* Journal::last_listing(StepKey step) const {
  const auto found = steps_.find(step);
  return found == steps_.end() ? nullptr : &found->second.listings.back();
}

void Journal::add_results(StepKey step, Listing& listing) const {
  std::map<Serial, Position> positions;
  for (Position position = 0; position < listing.items->size(); ++position) {
    positions[listing.serial_at(position)] = position;
  }
  Duration wall{};
  for (const AttemptRecord& attempt : attempts_) {
    if (attempt.task.step != step || !positions.contains(attempt.task.serial)) {
      continue;
    }
    const Position position = positions[attempt.task.serial];
    if (attempt.verdict == Verdict::kDone || attempt.verdict == Verdict::kFailed) {
      (attempt.verdict == Verdict::kDone ? listing.done : listing.failed).push_back(position);
      wall += attempt.verdict == Verdict::kDone ? attempt.outcome.usage.wall : Duration{};
      listing.setbacks.erase(position);
    } else {
      Setbacks& setbacks = listing.setbacks[position];
      setbacks.attempts = std::max(setbacks.attempts, attempt.number);
      setbacks.retries_used += attempt.verdict == Verdict::kRetry ? 1 : 0;
      setbacks.raised_memory = attempt.raised_memory;
    }
  }
  if (!listing.done.empty()) {
    listing.mean_wall = wall / std::ssize(listing.done);
  }
}

}  // namespace limber::sim
