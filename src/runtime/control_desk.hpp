#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "runtime/control_links.hpp"
#include "runtime/plan_watch.hpp"
#include "runtime/recorder.hpp"

namespace limber::runtime {

/// The name of the job's setting in which a pool's `max` from `limber set` is kept.
inline std::string max_setting(const std::string& pool) {
  return "max:" + pool;
}

/// Answers what other commands ask about a running job.
class ControlDesk {
 public:
  using Answer = ControlLinks::Answer;

  struct Parts {
    JobId job{};
    const engine::Engine& engine;
    std::function<void(const Event&)> handle;
    wire::EventLoop& loop;
    JournalThread& journal;
    Recorder& recorder;
    PlanWatch& plans;
  };

  explicit ControlDesk(Parts parts) : parts_(std::move(parts)) {}

  void serve(const wire::Request& request, const Answer& answer);
  void on_job_ended();

 private:
  void reply(const wire::AskStatus& ask, const Answer& answer) const;
  void reply(const wire::AskCancel& ask, const Answer& answer);
  void reply(const TaskQuery& query, const Answer& answer) const;
  void reply(const wire::AskChange& ask, const Answer& answer) const;
  void reply(const wire::AskDecisions& ask, const Answer& answer) const;
  void reply(const wire::AskWaiting& ask, const Answer& answer) const;

  Result<> change(const wire::AskChange& ask) const;
  JobStatus status() const { return parts_.engine.status(parts_.job, parts_.loop.now()); }

  Parts parts_;
  std::vector<Answer> cancellers_;
};

}  // namespace limber::runtime
