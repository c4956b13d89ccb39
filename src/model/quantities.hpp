#pragma once

#include <string>
#include <string_view>

#include "model/items.hpp"
#include "model/problem.hpp"
#include "model/units.hpp"

// Quantities as users write and read them. A problem quotes the text; the caller adds the place.
namespace limber {

/// `90`, `90s`, `250ms`, `1h30m`, `1.5h`, `2d`, `01:30:00`. Never negative; at most ten years.
Result<Duration> parse_duration(std::string_view text);
/// `500M`, `8G`, `8GiB`, `1.5g`. Every unit is a power of 1024.
Result<Bytes> parse_size(std::string_view text);
/// A plain number, never negative.
Result<Money> parse_money(std::string_view text);
Result<std::int64_t> parse_count(std::string_view text, std::int64_t least, std::int64_t most);
/// `1-1000`, `0-100:5`, `001-100` (which keeps its zeros), or one number.
Result<Range> parse_range(std::string_view text);

/// `250ms`, `4.2s`, `41s`, `3m20s`, `1h30m`, `2d4h`.
std::string duration_text(Duration duration);
/// `512 bytes`, `500M`, `1.5G`.
std::string size_text(Bytes size);
/// At least two decimals, and more where fewer would hide the amount: `12.50`, `0.0041`.
std::string money_text(Money money);
/// `4,210`.
std::string count_text(std::int64_t count);
/// `1 task`, `4,210 tasks`.
std::string count_text(std::int64_t count, std::string_view noun);

}  // namespace limber
