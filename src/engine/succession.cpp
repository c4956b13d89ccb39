#include "engine/succession.hpp"

#include <algorithm>

#include "scheduling/forecast.hpp"
#include "scheduling/scheduler.hpp"

namespace limber::engine {

Time show_room_for_successors(policy::Outlook& outlook) {
  Time next = kNever;
  for (const policy::WorkerView& worker : outlook.workers) {
    if (worker.ends_at == kNever || worker.pool >= outlook.pools.size()) {
      continue;
    }
    for (const auto& [id, lane] : outlook.scheduler->slots().at(worker.id).lanes) {
      const TaskRef task = lane.running().task;
      const scheduling::Workflow& workflow = outlook.scheduler->workflows().at(task.job);
      const auto waiting = std::ranges::find_if(outlook.runnable, [&](const policy::Demand& demand) {
        return demand.job == task.job && demand.step == workflow.job().steps[task.step].name;
      });
      if (waiting == outlook.runnable.end() || waiting->room >= waiting->tasks) {
        continue;
      }
      const Time last_start = worker.ends_at - waiting->duration.value_or(Duration{});
      const Time task_ends = expected_end(workflow, lane, outlook.now).value_or(worker.ends_at);
      const Time due = std::clamp(task_ends, last_start, worker.ends_at) - outlook.pools[worker.pool].boot;
      if (due > outlook.now) {
        next = std::min(next, due);
        continue;
      }
      ++waiting->room;
      std::int64_t& job_room = outlook.job_room.at(task.job);
      job_room += workflow.job().max_parallel ? 1 : 0;
    }
  }
  return next;
}

}  // namespace limber::engine
