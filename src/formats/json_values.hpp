#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "model/records.hpp"

// How the model's values are written in the summary and the trace.
namespace limber::formats {

using Json = nlohmann::ordered_json;

inline double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline double amount(Money money) {
  return static_cast<double>(money.millionths) / 1e6;
}

inline std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline void add_attempt(Json& entry, const AttemptRecord& attempt) {
  const Outcome& outcome = attempt.outcome;
  entry["worker"] = worker_name(attempt.worker);
  entry["attempt"] = attempt.number;
  entry["ok"] = outcome.ok();
  if (outcome.ending == Ending::kExited) {
    entry["exit_status"] = outcome.code;
  }
  if (!outcome.ok()) {
    entry["why"] = to_text(outcome);
  }
  entry["seconds"] = seconds(outcome.usage.wall);
  entry["cpu_seconds"] = seconds(outcome.usage.cpu);
  entry["peak_memory"] = outcome.usage.peak_memory;
  if (outcome.output.cut) {
    entry["output_cut"] = true;
  }
}

}  // namespace limber::formats
