#include "formats/json_line.hpp"

#include <algorithm>

#include "formats/json_values.hpp"

namespace limber::formats {

JsonLine::JsonLine() {
  constexpr std::size_t kUsualLength = 240;
  line_.reserve(kUsualLength);
  line_ += '{';
}

JsonLine& JsonLine::text(std::string_view key, std::string_view value) {
  begin(key);
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
  if (std::ranges::all_of(value, is_plain)) {
    line_.append(1, '"').append(value).push_back('"');
  } else {
    line_ += to_line(value);
  }
  return *this;
}

JsonLine& JsonLine::count(std::string_view key, std::int64_t value) {
  begin(key);
  line_ += std::to_string(value);
  return *this;
}

JsonLine& JsonLine::flag(std::string_view key, bool value) {
  begin(key);
  line_ += value ? "true" : "false";
  return *this;
}

JsonLine& JsonLine::seconds(std::string_view key, Duration value) {
  constexpr std::int64_t kPerSecond = Duration(1s).count();
  begin(key);
  const std::int64_t ticks = std::chrono::abs(value).count();
  line_.append(value < 0s ? "-" : "").append(std::to_string(ticks / kPerSecond));
  // The leading 1 keeps the fraction's zeros, and then gives way to the point.
  std::string fraction = std::to_string(kPerSecond + ticks % kPerSecond);
  fraction[0] = '.';
  line_.append(fraction, 0, std::max<std::size_t>(fraction.find_last_not_of('0'), 1) + 1);
  return *this;
}

JsonLine& JsonLine::attempt(const AttemptRecord& record) {
  const Outcome& outcome = record.outcome;
  text("worker", worker_name(record.worker)).count("attempt", record.number).flag("ok", outcome.ok());
  if (outcome.ending == Ending::kExited) {
    count("exit_status", outcome.code);
  }
  if (!outcome.ok()) {
    text("why", to_text(outcome));
  }
  seconds("seconds", outcome.usage.wall).seconds("cpu_seconds", outcome.usage.cpu);
  count("peak_memory", outcome.usage.peak_memory);
  return outcome.output.cut ? flag("output_cut", true) : *this;
}

std::string JsonLine::close() && {
  line_ += '}';
  return std::move(line_);
}

void JsonLine::begin(std::string_view key) {
  line_.append(line_.size() > 1 ? ",\"" : "\"").append(key).append("\":");
}

}  // namespace limber::formats
