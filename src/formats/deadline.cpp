#include "formats/deadline.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <array>
#include <cctype>
#include <ctime>
#include <optional>
#include <set>
#include <sstream>
#include <variant>

#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

constexpr const char* kDeadlineExamples = "write it like 90m, 1h30m or 2027-03-04 18:00";
constexpr int kFirstTmYear = 1900;

bool is_numeral(char letter) {
  return letter >= '0' && letter <= '9';
}

struct DateWords {
  /// Without the weekday, and what people add for ease of reading: commas, "at", and the "rd" of "3rd".
  std::string plain;
  std::optional<std::chrono::weekday> weekday;
};

DateWords date_words(std::string_view text) {
  std::string spaced = lower_case(text);
  for (std::size_t at = 0; at < spaced.size(); ++at) {
    const bool is_iso_mark =
        spaced[at] == 't' && at > 0 && is_numeral(spaced[at - 1]) && is_numeral(spaced[at + 1]);
    spaced[at] = is_iso_mark || spaced[at] == ',' ? ' ' : spaced[at];
  }
  std::istringstream words(spaced);
  std::string plain;
  std::optional<std::chrono::weekday> weekday;
  for (std::string word; words >> word;) {
    std::tm named{};
    if (const char* rest = ::strptime(word.c_str(), "%a", &named); rest != nullptr && *rest == '\0') {
      weekday = std::chrono::weekday(named.tm_wday);
      continue;
    }
    if (word == "at" || word == "of") {
      continue;
    }
    if (is_numeral(word[0]) &&
        (word.ends_with("st") || word.ends_with("nd") || word.ends_with("rd") || word.ends_with("th"))) {
      word.resize(word.size() - 2);
    }
    plain += (plain.empty() ? "" : " ") + (word == "sept" ? "sep" : word);
  }
  return {plain, weekday};
}

/// One way to read the front of the text as a day.
struct DayReading {
  std::tm fields{};
  std::string rest;

  std::chrono::year_month_day day() const {
    return std::chrono::year(fields.tm_year + kFirstTmYear) / (fields.tm_mon + 1) / fields.tm_mday;
  }
};

std::vector<DayReading> read_days(const std::string& text) {
  constexpr std::array kSpellings{"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d. %b %Y",
                                  "%d-%b-%Y", "%b %d %Y", "%Y %b %d", "%d/%m/%Y", "%m/%d/%Y",
                                  "%d.%m.%Y", "%m.%d.%Y", "%d-%m-%Y", "%m-%d-%Y"};
  std::vector<DayReading> readings;
  for (const char* spelling : kSpellings) {
    DayReading reading;
    const char* rest = ::strptime(text.c_str(), spelling, &reading.fields);
    const bool has_whole_year = reading.fields.tm_year >= 0;
    if (rest != nullptr && (*rest == ' ' || *rest == '\0') && has_whole_year &&
        (readings.empty() || readings.front().day() != reading.day())) {
      reading.rest = rest;
      readings.push_back(reading);
    }
  }
  return readings;
}

/// Adds the time of day to `fields`, and gives what follows it and any fraction of a second.
std::optional<std::string> read_time_of_day(const std::string& text, std::tm& fields) {
  for (const char* spelling : {" %I:%M:%S %p", " %I:%M %p", " %I %p", " %H:%M:%S", " %H:%M"}) {
    std::tm read = fields;
    const char* rest = ::strptime(text.c_str(), spelling, &read);
    if (rest != nullptr) {
      fields = read;
      const std::string_view tail = rest;
      const std::size_t fraction = tail.starts_with('.') ? tail.find_first_not_of("0123456789", 1) : 0;
      return std::string(trimmed(tail.substr(std::min(fraction, tail.size()))));
    }
  }
  return std::nullopt;
}

/// A time of day, so many days from today, or on the first such weekday from today on.
struct NearDay {
  std::variant<int, std::chrono::weekday> when;
  std::string time;

  std::string dated(Time now) const {
    std::tm day = fmt::localtime(std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count());
    const auto* weekday = std::get_if<std::chrono::weekday>(&when);
    day.tm_mday += weekday != nullptr
                       ? static_cast<int>((*weekday - std::chrono::weekday(day.tm_wday)).count())
                       : std::get<int>(when);
    ::timegm(&day);  // Carries into the next month.
    return std::string(trimmed(fmt::format("{:%Y-%m-%d} {}", day, time)));
  }
};

std::optional<NearDay> read_near_day(std::string words, std::optional<std::chrono::weekday> weekday) {
  for (const auto& [name, days] : {std::pair<std::string_view, int>{"today", 0}, {"tomorrow", 1}}) {
    if (const std::size_t at = words.find(name); at != std::string::npos) {
      return NearDay{days, std::string(trimmed(words.erase(at, name.size())))};
    }
  }
  std::tm ignored{};
  if (weekday && (words.empty() || read_time_of_day(words, ignored))) {
    return NearDay{*weekday, words};
  }
  // Without am or pm, 18:00 could be a length of time.
  const bool is_time =
      (words.ends_with("am") || words.ends_with("pm")) && read_time_of_day(words, ignored) == "";
  return is_time ? std::optional(NearDay{0, words}) : std::nullopt;
}

/// `z`, `utc`, `+01:00` or `gmt+0100`, in seconds east of Greenwich.
std::optional<long> zone_offset(std::string zone) {
  if (zone.starts_with("utc") || zone.starts_with("gmt")) {
    zone.erase(0, 3);
  }
  if (zone.size() == 2 && is_numeral(zone[1])) {
    zone.insert(1, "0");
  }
  std::tm fields{};
  const char* rest = ::strptime(zone.empty() || zone == "z" ? "Z" : zone.c_str(), "%z", &fields);
  return rest != nullptr && *rest == '\0' ? std::optional(fields.tm_gmtoff) : std::nullopt;
}

/// The moments at which local clocks show `fields`: none or two where summer time begins or ends. A `zone`
/// must be their name at that moment.
std::set<std::time_t> local_moments(const std::tm& fields, const std::string& zone) {
  std::set<std::time_t> moments;
  for (const int is_summer : {0, 1}) {
    std::tm shown = fields;
    shown.tm_isdst = is_summer;
    const std::time_t moment = std::mktime(&shown);
    if (shown.tm_hour == fields.tm_hour && shown.tm_min == fields.tm_min &&
        (zone.empty() || zone == lower_case(shown.tm_zone))) {
      moments.insert(moment);
    }
  }
  return moments;
}

Result<std::time_t> moment_of(DayReading reading, const std::string& quoted) {
  if (!reading.day().ok()) {
    return fail(quoted + " names a day that its month does not have");
  }
  if (reading.rest.empty()) {
    return fail(quoted + " could be the start or the end of that day", "add a time of day, like 18:00");
  }
  const auto zone = read_time_of_day(reading.rest, reading.fields);
  if (!zone) {
    return fail(quoted + " has no valid time of day after its date", "write that like 18:00 or 6pm");
  }
  if (const auto offset = zone->empty() ? std::nullopt : zone_offset(*zone)) {
    return ::timegm(&reading.fields) - *offset;
  }
  const std::set<std::time_t> moments = local_moments(reading.fields, *zone);
  if (moments.size() == 1) {
    return *moments.begin();
  }
  if (!zone->empty()) {
    return fail(quoted + " does not end in a known time zone", "write the zone like UTC or +01:00");
  }
  return fail(fmt::format("{} {} here, since the clocks change then", quoted,
                          moments.empty() ? "never comes" : "comes twice"),
              "add the zone, like +01:00");
}

Result<Deadline> parse_length(std::string_view text, const std::string& quoted) {
  const auto length = parse_duration(text);
  if (length) {
    return *length > 0s ? Result<Deadline>(*length) : fail(quoted + " leaves no time", kDeadlineExamples);
  }
  if (parse_duration(trimmed(text).substr(trimmed(text).starts_with('-') ? 1 : 0))) {
    return fail(quoted + " is in the past", kDeadlineExamples);
  }
  std::tm ignored{};
  if (read_time_of_day(lower_case(text), ignored) == "") {
    return fail(quoted + " could be a length of time or a time of day",
                "write it like 1h30m, 2027-03-04 18:00 or, as an option, today 18:00");
  }
  if (length.error().fix.empty()) {
    return fail(length.error());
  }
  return fail(quoted + " is neither a duration nor a date with its year and a time", kDeadlineExamples);
}

}  // namespace

Result<Deadline> parse_deadline(std::string_view text, std::optional<Time> now) {
  const std::string quoted = in_quotes(text);
  auto [words, weekday] = date_words(text);
  if (const auto near = read_near_day(words, weekday)) {
    if (!now) {
      return fail(fmt::format("{} would mean another moment each {}", quoted, weekday ? "week" : "day"),
                  "write the date, or give it with --deadline");
    }
    words = near->dated(*now);
  }
  const std::vector<DayReading> readings = read_days(words);
  if (readings.empty()) {
    return parse_length(text, quoted);
  }
  if (readings.size() > 1) {
    return fail(quoted + " could have the day first or the month first",
                "put the year first, like 2027-03-04 18:00, or name the month");
  }
  const auto moment = moment_of(readings.front(), quoted);
  LIMBER_TRY(moment);
  if (weekday && *weekday != std::chrono::weekday(readings.front().day())) {
    return fail(quoted + " names a weekday that its date does not fall on",
                "correct one, or leave out the weekday");
  }
  return Time(std::chrono::seconds(*moment));
}

}  // namespace limber::formats
