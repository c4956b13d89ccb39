#pragma once

#include <optional>
#include <string_view>

#include "model/goal.hpp"
#include "model/problem.hpp"

namespace limber::formats {

/// A duration, or a date and a time of day: `2027-03-04 18:00`, `2027-03-04T18:00:00+01:00`,
/// `4 March 2027 6pm`. Without a zone it is local time. A problem quotes the text; the caller adds the place.
/// Given `now`, it may also be `today 18:00`, `tomorrow 6am`, or `6pm` for today.
Result<Deadline> parse_deadline(std::string_view text, std::optional<Time> now = std::nullopt);

}  // namespace limber::formats
