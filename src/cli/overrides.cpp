#include "cli/overrides.hpp"

#include <limits>

#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::cli {

Result<Overrides> read_overrides(const store::Settings& settings) {
  const auto count = [&](const char* key, int least, int most) {
    return parsed(settings, key, [&](std::string_view text) {
      return parse_count(text, least, most).map([](std::int64_t value) { return static_cast<int>(value); });
    });
  };
  const auto jobs = count(setting::kJobs, 1, limits::kCpus);
  const auto retries = count(setting::kRetries, 0, limits::kRetries);
  const auto halt = count(setting::kHalt, 1, std::numeric_limits<int>::max());
  const auto timeout = parsed(settings, setting::kTimeout, parse_duration);
  const auto max_output = parsed(settings, setting::kMaxOutput, parse_size);
  LIMBER_TRY(jobs);
  LIMBER_TRY(retries);
  LIMBER_TRY(halt);
  LIMBER_TRY(timeout);
  LIMBER_TRY(max_output);
  if (*timeout == Duration{}) {
    return fail("--timeout: no task can end in no time", "leave it out for no limit");
  }
  return Overrides{*jobs, *retries, *halt, *timeout, *max_output};
}

void apply(const Overrides& overrides, Job& job) {
  job.max_parallel = overrides.jobs;
  job.halt_after = overrides.halt;
  for (Step& step : job.steps) {
    step.retries = overrides.retries.value_or(step.retries);
    step.recipe.timeout = overrides.timeout ? overrides.timeout : step.recipe.timeout;
    step.recipe.max_output = overrides.max_output.value_or(step.recipe.max_output);
  }
}

}  // namespace limber::cli
