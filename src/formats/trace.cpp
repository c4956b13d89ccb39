#include "formats/trace.hpp"

#include "formats/json_values.hpp"

namespace limber::formats {
namespace {

class Describe {
 public:
  Describe(Json& line, const Job& job) : line_(line), job_(job) {}

  void operator()(const notice::WorkerRequested& requested) const {
    add_worker("worker_requested", requested.worker);
    add_machine(requested.pool, requested.type);
    line_["why"] = requested.why;
  }

  void operator()(const notice::WorkerAdopted& adopted) const {
    add_worker("worker_adopted", adopted.worker);
    add_machine(adopted.pool, adopted.type);
  }

  void operator()(const notice::WorkerReady& ready) const { add_worker("worker_ready", ready.worker); }

  void operator()(const notice::WorkerEnded& ended) const {
    add_worker(ended.released ? "worker_released" : "worker_lost", ended.worker);
    line_["why"] = ended.why;
  }

  void operator()(const notice::TaskStarted& started) const {
    add_task("task_started", started.task);
    line_["worker"] = worker_name(started.worker);
    line_["attempt"] = started.attempt;
  }

  void operator()(const notice::TaskFinished& finished) const {
    add_task("task_finished", finished.task);
    add_attempt(line_, finished.attempt);
  }

  void operator()(const notice::PoolResized& /*resized*/) const {}
  void operator()(const notice::Warning& /*warning*/) const {}

 private:
  void add_worker(const char* event, WorkerId worker) const {
    line_["event"] = event;
    line_["worker"] = worker_name(worker);
  }

  void add_machine(const std::string& pool, const MachineType& type) const {
    line_["pool"] = pool;
    if (!type.name.empty()) {
      line_["type"] = type.name;
    }
    line_["cpus"] = type.size.cpus;
  }

  void add_task(const char* event, TaskRef task) const {
    const std::string& step = job_.steps[task.step].name;
    line_["event"] = event;
    line_["task"] = task_name(step, task.position);
    line_["step"] = step;
  }

  Json& line_;
  const Job& job_;
};

}  // namespace

std::string trace_line(Duration at, const Notice& notice, const Job& job) {
  Json line = {{"t", seconds(at)}};
  std::visit(Describe(line, job), notice);
  return line.contains("event") ? to_line(line) + '\n' : "";
}

}  // namespace limber::formats
