#include "model/quantities.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "model/limits.hpp"

namespace limber {
namespace {

/// Wide enough for any number that `take_decimal` gives, times any unit.
using Wide = __int128_t;

constexpr Wide kBillion = 1'000'000'000;
constexpr Duration kDay = 24h;
constexpr Duration kLongest = 3653 * kDay;
constexpr Bytes kLargest = kGiB * kGiB;
constexpr std::int64_t kMillion = 1'000'000;
constexpr std::string_view kSizeLetters = "KMGTP";

std::string quoted(std::string_view text) {
  return "\"" + printable(text, 40) + "\"";
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

std::string_view trimmed(std::string_view text) {
  skip_spaces(text);
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Each `take` function removes what it reads from the front of the text.

bool take(std::string_view& text, char letter) {
  const bool there = text.starts_with(letter);
  text.remove_prefix(there ? 1 : 0);
  return there;
}

std::optional<std::int64_t> take_integer(std::string_view& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) {
    return std::nullopt;
  }
  text.remove_prefix(end - text.data());
  return value;
}

/// In billionths. A huge number comes out as one that is past every limit.
std::optional<Wide> take_decimal(std::string_view& text) {
  Wide value = 0;
  bool has_digit = false;
  for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) {
    value = std::min(value * 10 + (text[0] - '0') * kBillion, kBillion * kBillion * kBillion * 10);
    has_digit = true;
  }
  if (take(text, '.')) {
    for (Wide worth = kBillion / 10; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) {
      value += (text[0] - '0') * worth;
      worth /= 10;
      has_digit = true;
    }
  }
  return has_digit ? std::optional(value) : std::nullopt;
}

/// In lower case, with the spaces around it.
std::string take_unit(std::string_view& text) {
  skip_spaces(text);
  std::string unit;
  for (; !text.empty() && !is_digit(text[0]) && text[0] != ' '; text.remove_prefix(1)) {
    unit += text[0] >= 'A' && text[0] <= 'Z' ? static_cast<char>(text[0] - 'A' + 'a') : text[0];
  }
  skip_spaces(text);
  return unit;
}

/// Rounds up, so that only zero comes out as zero.
Wide times(Wide billionths, std::int64_t unit) {
  return billionths / kBillion * unit + (billionths % kBillion * unit + kBillion - 1) / kBillion;
}

std::optional<Duration> time_unit(std::string_view name) {
  struct Unit {
    std::array<std::string_view, 5> names;
    Duration length;
  };
  static constexpr std::array<Unit, 5> kUnits{{{{"ms"}, 1ms},
                                               {{"s", "sec", "secs", "second", "seconds"}, 1s},
                                               {{"m", "min", "mins", "minute", "minutes"}, 1min},
                                               {{"h", "hr", "hrs", "hour", "hours"}, 1h},
                                               {{"d", "day", "days"}, kDay}}};
  for (const Unit& unit : kUnits) {
    if (!name.empty() && std::ranges::find(unit.names, name) != unit.names.end()) {
      return unit.length;
    }
  }
  return std::nullopt;
}

/// `90` or `1h30m`, in microseconds. Units must come from the largest to the smallest.
std::optional<Wide> units_duration(std::string_view text) {
  Wide total = 0;
  std::optional<Duration> previous;
  do {
    const auto amount = take_decimal(text);
    const auto unit = text.empty() && !previous ? Duration(1s) : time_unit(take_unit(text));
    if (!amount || !unit || (previous && *unit >= *previous)) {
      return std::nullopt;
    }
    total += times(*amount, unit->count());
    previous = unit;
  } while (!text.empty());
  return total;
}

/// `01:30:00`, in microseconds.
std::optional<Wide> clock_duration(std::string_view text) {
  Wide billionths = 0;
  for (int part = 0; part < 3; ++part) {
    const auto amount = part == 0 || take(text, ':') ? take_decimal(text) : std::nullopt;
    if (!amount || (part > 0 && *amount >= 60 * kBillion)) {
      return std::nullopt;
    }
    billionths = billionths * 60 + *amount;
  }
  return text.empty() ? std::optional(times(billionths, kMillion)) : std::nullopt;
}

std::optional<Bytes> size_unit(std::string_view name) {
  if (name.empty() || name == "b") {
    return 1;
  }
  const std::size_t power = std::string_view("kmgtp").find(name[0]);
  const std::string_view rest = name.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib")) {
    return std::nullopt;
  }
  return kKiB << (10 * power);
}

std::int64_t rounded(std::int64_t value, std::int64_t unit) {
  return value / unit + (value % unit * 2 >= unit ? 1 : 0);
}

std::string tenths_text(std::int64_t tenths) {
  return std::to_string(tenths / 10) + (tenths % 10 != 0 ? "." + std::to_string(tenths % 10) : "");
}

std::string two_units_text(std::int64_t count, std::int64_t ratio, char large, char small) {
  return std::to_string(count / ratio) + large +
         (count % ratio != 0 ? std::to_string(count % ratio) + small : "");
}

/// How wide a bound such as `007` asks numbers to be; 0 for one without leading zeros.
int padded_width(std::string_view bound) {
  return bound.size() > 1 && bound[0] == '0' ? static_cast<int>(bound.size()) : 0;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const auto colons = std::ranges::count(text, ':');
  const auto microseconds = colons > 0 ? clock_duration(trimmed(text)) : units_duration(trimmed(text));
  if (colons == 1 && clock_duration("0:" + std::string(trimmed(text)))) {
    return fail(quoted(text) + " could be hours and minutes, or minutes and seconds",
                "write it like 1h30m, 1m30s or 01:30:00");
  }
  if (trimmed(text).starts_with('-') && units_duration(trimmed(text).substr(1))) {
    return fail(quoted(text) + " is a negative duration", "give 0 or more");
  }
  if (!microseconds) {
    return fail(quoted(text) + " is not a duration", "write it like 90s, 1h30m, 2d or 01:30:00");
  }
  if (*microseconds > kLongest.count()) {
    return fail(quoted(text) + " is longer than ten years");
  }
  return Duration(static_cast<std::int64_t>(*microseconds));
}

Result<Bytes> parse_size(std::string_view text) {
  std::string_view rest = trimmed(text);
  const auto amount = take_decimal(rest);
  const auto unit = size_unit(take_unit(rest));
  if (!amount || !unit || !rest.empty()) {
    return fail(quoted(text) + " is not a size", "write it like 500M or 1.5G");
  }
  const Wide size = times(*amount, *unit);
  if (size > kLargest) {
    return fail(quoted(text) + " is larger than " + size_text(kLargest));
  }
  return static_cast<Bytes>(size);
}

Result<Money> parse_money(std::string_view text) {
  std::string_view rest = trimmed(text);
  const auto amount = take_decimal(rest);
  if (!amount || !rest.empty()) {
    return fail(quoted(text) + " is not an amount of money", "write a plain number like 12.50");
  }
  if (*amount > kBillion * kBillion) {
    return fail(quoted(text) + " is more than 1,000,000,000");
  }
  return Money{static_cast<std::int64_t>(times(*amount, kMillion))};
}

Result<std::int64_t> parse_count(std::string_view text, std::int64_t least, std::int64_t most) {
  std::string_view rest = trimmed(text);
  const auto count = take_integer(rest);
  if (!count || !rest.empty() || *count < least || *count > most) {
    return fail(quoted(text) + " is not a whole number from " + count_text(least) + " to " +
                count_text(most));
  }
  return *count;
}

Result<Range> parse_range(std::string_view text) {
  constexpr int kMostDigits = 64;
  std::string_view rest = trimmed(text);
  int digits = 0;
  const auto take_bound = [&] {
    const std::string_view before = rest;
    const auto bound = take_integer(rest);
    digits = std::max(digits, padded_width(before.substr(0, before.size() - rest.size())));
    return bound;
  };
  const auto first = take_bound();
  const auto last = take(rest, '-') ? take_bound() : first;
  const auto stride = take(rest, ':') && text.find('-') != std::string_view::npos ? take_integer(rest) : 1;
  if (!first || !last || !stride || !rest.empty() || *first < 0 || *last < 0 || *stride < 1 ||
      digits > kMostDigits || trimmed(text).ends_with(':')) {
    return fail(quoted(text) + " is not a range", "write it like 1-1000, or 0-100:5 for every fifth number");
  }
  if (*last < *first) {
    return fail("the range " + quoted(text) + " runs backwards", "put the smaller number first");
  }
  const std::int64_t strides = (*last - *first) / *stride;
  if (strides >= static_cast<std::int64_t>(limits::kItemsInStep)) {
    return fail("the range " + quoted(text) + " has more than " + count_text(limits::kItemsInStep, "number"));
  }
  return Range{
      .first = *first, .stride = *stride, .count = static_cast<std::uint32_t>(strides + 1), .digits = digits};
}

std::string duration_text(Duration duration) {
  if (duration < 0s) {
    return "-" + duration_text(-std::max(duration, -Duration::max()));
  }
  const auto in = [&](Duration unit) { return rounded(duration.count(), unit.count()); };
  if (duration > 0s && in(1ms) < 1000) {
    return std::to_string(std::max<std::int64_t>(in(1ms), 1)) + "ms";
  }
  if (in(100ms) < 100) {
    return tenths_text(in(100ms)) + "s";
  }
  if (in(1s) < 60) {
    return std::to_string(in(1s)) + "s";
  }
  if (in(1s) < 3600) {
    return two_units_text(in(1s), 60, 'm', 's');
  }
  return in(1min) < 1440 ? two_units_text(in(1min), 60, 'h', 'm') : two_units_text(in(1h), 24, 'd', 'h');
}

std::string size_text(Bytes size) {
  if (size < kKiB) {
    return count_text(size, "byte");
  }
  std::size_t power = 0;
  Bytes unit = kKiB;
  for (; power + 1 < kSizeLetters.size() && rounded(size, unit) >= kKiB; unit *= kKiB) {
    ++power;
  }
  const std::string amount =
      size / unit < 100 ? tenths_text(rounded(size * 10, unit)) : std::to_string(rounded(size, unit));
  return amount + kSizeLetters[power];
}

std::string money_text(Money money) {
  if (money.millionths < 0) {
    return "-" + money_text({-money.millionths});
  }
  std::size_t decimals = 2;
  std::int64_t unit = kMillion / 100;
  for (; unit > 1 && money.millionths / unit < 10; unit /= 10) {
    ++decimals;
  }
  std::string text = std::to_string(rounded(money.millionths, unit));
  text.insert(0, decimals + 1 - std::min(text.size(), decimals + 1), '0');
  text.insert(text.size() - decimals, 1, '.');
  for (; decimals > 2 && text.back() == '0'; --decimals) {
    text.pop_back();
  }
  return text;
}

std::string count_text(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) {
    text.insert(end - 3, 1, ',');
  }
  return text;
}

std::string count_text(std::int64_t count, std::string_view noun) {
  return count_text(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

}  // namespace limber
