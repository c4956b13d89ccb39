#include "formats/trace.hpp"

#include "formats/json_line.hpp"

namespace limber::formats {
namespace {

/// Each call says whether the trace has such a line.
class Describe {
 public:
  Describe(JsonLine& line, const Job& job) : line_(line), job_(job) {}

  bool operator()(const notice::WorkerRequested& requested) const {
    add_worker("worker_requested", requested.worker);
    add_machine(requested.pool, requested.type);
    line_.text("why", requested.why);
    return true;
  }

  bool operator()(const notice::WorkerAdopted& adopted) const {
    add_worker("worker_adopted", adopted.worker);
    add_machine(adopted.pool, adopted.type);
    return true;
  }

  bool operator()(const notice::WorkerReady& ready) const {
    add_worker("worker_ready", ready.worker);
    return true;
  }

  bool operator()(const notice::WorkerEnded& ended) const {
    add_worker(ended.released ? "worker_released" : "worker_lost", ended.worker);
    line_.text("why", ended.why);
    return true;
  }

  bool operator()(const notice::TaskStarted& started) const {
    add_task("task_started", started.task);
    line_.text("worker", worker_name(started.worker)).count("attempt", started.attempt);
    return true;
  }

  bool operator()(const notice::TaskFinished& finished) const {
    add_task("task_finished", finished.task);
    line_.attempt(finished.attempt);
    return true;
  }

  bool operator()(const notice::PoolResized& /*resized*/) const { return false; }
  bool operator()(const notice::Warning& /*warning*/) const { return false; }

 private:
  void add_worker(std::string_view event, WorkerId worker) const {
    line_.text("event", event).text("worker", worker_name(worker));
  }

  void add_machine(const std::string& pool, const MachineType& type) const {
    line_.text("pool", pool);
    if (!type.name.empty()) {
      line_.text("type", type.name);
    }
    line_.count("cpus", type.size.cpus);
  }

  void add_task(std::string_view event, TaskRef task) const {
    line_.text("event", event).text("task", job_.task_name(task.step, task.position));
    line_.text("step", job_.steps[task.step].name);
  }

  JsonLine& line_;
  const Job& job_;
};

}  // namespace

std::string trace_line(Duration at, const Notice& notice, const Job& job) {
  JsonLine line;
  line.seconds("t", at);
  return std::visit(Describe(line, job), notice) ? std::move(line).close() + '\n' : "";
}

}  // namespace limber::formats
