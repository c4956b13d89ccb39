#include "formats/summary_json.hpp"

#include "formats/json_values.hpp"

namespace limber::formats {
namespace {

Json to_json(const TaskCounts& tasks) {
  return {{"total", tasks.total()}, {"waiting", tasks.waiting}, {"running", tasks.running},
          {"done", tasks.done},     {"failed", tasks.failed},   {"skipped", tasks.skipped}};
}

std::string_view state_name(Verdict verdict) {
  if (verdict == Verdict::kDone) {
    return "done";
  }
  return verdict == Verdict::kFailed ? "failed" : "waiting";
}

}  // namespace

std::string_view state_name(JobState state) {
  switch (state) {
    case JobState::kRunning:
      return "running";
    case JobState::kDone:
      return "done";
    case JobState::kFailed:
      return "failed";
    case JobState::kInterrupted:
      return "interrupted";
    case JobState::kCancelled:
      return "cancelled";
  }
  return {};
}

std::string summary_json(const JobStatus& status, const std::optional<std::string>& ticket) {
  Json summary = {{"job", std::to_string(number(status.id))},
                  {"name", status.name},
                  {"state", state_name(status.state)},
                  {"policy", status.policy},
                  {"tasks", to_json(status.tasks())},
                  {"seconds", seconds(status.elapsed)},
                  {"deadline_met", nullptr},
                  {"cost", amount(status.bill.cost)},
                  {"worker_seconds", seconds(status.bill.worker_time)},
                  {"peak_workers", status.bill.peak_workers},
                  {"launches", status.bill.launches},
                  {"steps", Json::array()}};
  for (const StepStatus& step : status.steps) {
    Json& entry = summary["steps"].emplace_back(Json{{"name", step.name}, {"tasks", to_json(step.tasks)}});
    if (!step.problem.empty()) {
      entry["problem"] = step.problem;
    }
  }
  for (const PoolStatus& pool : status.pools) {
    Json& entry = summary["pools"].emplace_back(
        Json{{"name", pool.name}, {"booting", pool.booting}, {"ready", pool.ready}});
    if (!pool.problem.empty()) {
      entry["problem"] = pool.problem;
    }
  }
  if (status.time_left) {
    summary["seconds_left"] = seconds(*status.time_left);
  }
  if (ticket) {
    summary["ticket"] = *ticket;
  }
  return to_line(summary);
}

std::string task_json(const TaskReport& task, const std::optional<TaskOutput>& output) {
  Json entry = {{"task", task_name(task.step, task.position)},
                {"step", task.step},
                {"item", task.item},
                {"state", state_name(task.attempt.verdict)}};
  add_attempt(entry, task.attempt);
  if (output) {
    entry["stdout"] = output->out;
    entry["stderr"] = output->err;
  }
  return to_line(entry);
}

}  // namespace limber::formats
