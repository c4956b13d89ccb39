#include "formats/summary_json.hpp"

#include "formats/json_line.hpp"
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

void add_goal(Json& summary, const JobStatus& status) {
  if (status.goal.deadline) {
    summary["deadline_seconds"] = seconds(*status.goal.deadline - status.started);
    summary["prefer"] = status.goal.prefer == Prefer::kCost ? "cost" : "performance";
  }
  const auto add_amount = [&](const char* key, std::optional<Money> money) {
    if (money) {
      summary[key] = amount(*money);
    }
  };
  add_amount("budget", status.goal.budget);
  add_amount("expected_cost", status.expected_cost);
  add_amount("cost_to_finish", status.cost_to_finish);
  add_amount("budget_to_finish", status.budget_to_finish);
}

Json to_json(const JobStatus& status) {
  Json summary = {{"job", std::to_string(number(status.id))},
                  {"name", status.name},
                  {"state", formats::state_name(status.state)},
                  {"policy", status.policy},
                  {"tasks", to_json(status.tasks())},
                  {"seconds", seconds(status.elapsed)},
                  {"deadline_met", status.deadline_met ? Json(*status.deadline_met) : Json()},
                  {"cost", amount(status.bill.cost)},
                  {"worker_seconds", seconds(status.bill.worker_time)},
                  {"peak_workers", status.bill.peak_workers},
                  {"launches", status.bill.launches}};
  add_goal(summary, status);
  summary["steps"] = Json::array();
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
  return summary;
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
    case JobState::kOverBudget:
      return "over_budget";
  }
  return {};
}

std::string summary_json(const JobStatus& status, const std::optional<std::string>& ticket) {
  Json summary = to_json(status);
  if (ticket) {
    summary["ticket"] = *ticket;
  }
  return to_line(summary);
}

std::string compared_json(const JobStatus& status, const std::vector<JobStatus>& others) {
  Json summary = to_json(status);
  for (const JobStatus& other : others) {
    summary["compared"].push_back(to_json(other));
  }
  return to_line(summary);
}

std::string decisions_json(JobId job, Time started, const std::vector<DecisionRecord>& decisions) {
  Json all = {{"job", std::to_string(number(job))}, {"decisions", Json::array()}};
  for (const DecisionRecord& decision : decisions) {
    Json& entry = all["decisions"].emplace_back(Json{{"t", seconds(decision.when - started)}});
    if (!decision.pool.empty()) {
      entry["pool"] = decision.pool;
      entry["change"] = decision.change;
      entry["workers"] = decision.size;
    }
    entry["why"] = decision.why;
  }
  return to_line(all);
}

std::string waiting_json(JobId job, const std::string& task, const std::string& why) {
  return to_line({{"job", std::to_string(number(job))}, {"task", task}, {"why", why}});
}

std::string task_json(const TaskReport& task, const std::optional<TaskOutput>& output) {
  JsonLine line;
  line.text("task", task_name(task.step, task.position)).text("step", task.step).text("item", task.item);
  line.text("state", state_name(task.attempt.verdict)).attempt(task.attempt);
  if (output) {
    line.text("stdout", output->out).text("stderr", output->err);
  }
  return std::move(line).close();
}

}  // namespace limber::formats
