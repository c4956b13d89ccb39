#include "runtime/job_client.hpp"

#include <fmt/format.h>

#include <thread>

#include "policy/policy.hpp"
#include "runtime/coordinator.hpp"
#include "wire/link.hpp"
#include "wire/machine.hpp"

namespace limber::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// A coordinator holds its lock a little before it listens, and a little after.
constexpr auto kStartPatience = 10s;
constexpr auto kEndPatience = 2s;
constexpr auto kRetryPause = 20ms;
/// Longer than a cancel can take.
constexpr Duration kReplyPatience = 3min;

Result<wire::Reply> exchange(const wire::Ticket& ticket, const wire::Request& request) {
  wire::EventLoop loop;
  Result<wire::Reply> reply = fail("it does not answer");
  const auto finish = [&](Result<wire::Reply> outcome) {
    reply = std::move(outcome);
    loop.stop();
  };
  std::unique_ptr<wire::Link> link;
  const auto on_frame = [&](std::string_view frame) {
    finish(wire::decode_reply(frame));
    link.reset();
  };
  const auto dialler = wire::Dialler::start(loop, ticket, wire::Role::kControl, [&](auto dialled) {
    if (!dialled) {
      finish(fail(dialled.error()));
      return;
    }
    link = *std::move(dialled);
    link->start({.on_frame = on_frame, .on_closed = [&](const std::string& why) { finish(fail(why)); }});
    link->send(wire::encode_request(request));
  });
  wire::Timer deadline(loop, [&] { loop.stop(); });
  deadline.fire_by(loop.now() + kReplyPatience);
  loop.run();
  return reply;
}

template <typename Wanted>
Result<Wanted> expect(wire::Reply reply) {
  if (auto* wanted = std::get_if<Wanted>(&reply)) {
    return std::move(*wanted);
  }
  const auto* problem = std::get_if<Problem>(&reply);
  return problem != nullptr ? fail(*problem) : fail("the coordinator answered another question");
}

JobStatus without_coordinator(JobStatus status, JobState state) {
  status.state = state;
  for (StepStatus& step : status.steps) {
    step.tasks.waiting += std::exchange(step.tasks.running, 0);
  }
  return status;
}

}  // namespace

Result<JobStatus> JobClient::status() const {
  auto reply = ask(wire::AskStatus{folder_.id});
  LIMBER_TRY(reply);
  if (*reply) {
    return expect<JobStatus>(**std::move(reply));
  }
  return store::Journal::open(folder_.journal())
      .and_then([&](store::Journal journal) { return journal.status(folder_.id); })
      .map([](const JobStatus& stored) {
        return stored.state == JobState::kRunning ? without_coordinator(stored, JobState::kInterrupted)
                                                  : stored;
      });
}

Result<std::vector<TaskReport>> JobClient::tasks(const TaskQuery& query) const {
  auto reply = ask(query);
  LIMBER_TRY(reply);
  if (*reply) {
    return expect<std::vector<TaskReport>>(**std::move(reply));
  }
  return store::Journal::open(folder_.journal()).and_then([&](store::Journal journal) {
    return journal.tasks(query);
  });
}

Result<> JobClient::each_task(TaskQuery query,
                              const std::function<Result<>(const TaskReport&)>& visit) const {
  // Opening a large journal is slow, so many pages are read at each opening.
  constexpr std::size_t kTasksAnOpening = 200'000;
  bool is_at_end = false;
  while (!is_at_end) {
    std::vector<TaskReport> batch;
    std::optional<store::Journal> journal;
    if (!store::CoordinatorLock::is_held(folder_)) {
      auto opened = store::Journal::open(folder_.journal());
      LIMBER_TRY(opened);
      journal = *std::move(opened);
    }
    do {
      const auto page = journal ? journal->tasks(query) : tasks(query);
      LIMBER_TRY(page);
      is_at_end = page->empty();
      if (!is_at_end) {
        query.from_step = page->back().step_index;
        query.from_position = page->back().position + 1;
        batch.insert(batch.end(), page->begin(), page->end());
      }
    } while (journal && !is_at_end && batch.size() < kTasksAnOpening);
    journal.reset();
    for (const TaskReport& task : batch) {
      LIMBER_TRY(visit(task));
    }
  }
  return {};
}

Result<JobStatus> JobClient::cancel() const {
  auto reply = ask(wire::AskCancel{folder_.id});
  LIMBER_TRY(reply);
  return *reply ? expect<JobStatus>(**std::move(reply)) : cancel_without_coordinator();
}

Result<std::vector<DecisionRecord>> JobClient::decisions() const {
  auto reply = ask(wire::AskDecisions{folder_.id});
  LIMBER_TRY(reply);
  if (*reply) {
    return expect<std::vector<DecisionRecord>>(**std::move(reply));
  }
  return store::Journal::open(folder_.journal()).and_then([&](store::Journal journal) {
    return journal.decisions(folder_.id);
  });
}

Result<std::optional<JobStatus>> JobClient::change(const wire::AskChange& change) const {
  auto reply = ask(change);
  LIMBER_TRY(reply);
  if (!*reply) {
    return std::nullopt;
  }
  return expect<JobStatus>(**std::move(reply)).map([](JobStatus status) {
    return std::optional(std::move(status));
  });
}

Result<std::optional<std::string>> JobClient::why_waiting(const std::string& step, Position position) const {
  auto reply = ask(wire::AskWaiting{folder_.id, step, position});
  LIMBER_TRY(reply);
  if (!*reply) {
    return std::nullopt;
  }
  return expect<wire::Explanation>(**std::move(reply)).map([](wire::Explanation why) {
    return std::optional(std::move(why.text));
  });
}

Result<std::optional<wire::Reply>> JobClient::ask(const wire::Request& request) const {
  const auto give_up_at = Clock::now() + kStartPatience;
  while (store::CoordinatorLock::is_held(folder_)) {
    const auto ticket = wire::read_ticket(folder_.control_ticket());
    auto reply = ticket.and_then([&](const wire::Ticket& valid) { return exchange(valid, request); });
    if (reply) {
      return *std::move(reply);
    }
    if (Clock::now() >= give_up_at) {
      const bool is_elsewhere = ticket && ticket->coordinator_host != wire::host_name();
      return fail(
          fmt::format("cannot reach the coordinator of job {}: {}", number(folder_.id), reply.error().cause),
          is_elsewhere ? fmt::format("it runs on {}, so ask there", ticket->coordinator_host)
                       : "if it was suspended with Ctrl-Z, continue it");
    }
    std::this_thread::sleep_for(kRetryPause);
  }
  return std::nullopt;
}

Result<JobStatus> JobClient::cancel_without_coordinator() const {
  const auto lock = lock_job(folder_);
  LIMBER_TRY(lock);
  auto journal = store::Journal::open(folder_.journal());
  LIMBER_TRY(journal);
  auto status = journal->status(folder_.id);
  LIMBER_TRY(status);
  if (status->state != JobState::kRunning && status->state != JobState::kInterrupted) {
    return status;
  }
  const auto output = store::OutputFile::open(folder_.output(), store::OutputFile::Access::kAppend);
  LIMBER_TRY(output);
  const auto bill = end_workers({.folder = folder_,
                                 .journal = *journal,
                                 .output = **output,
                                 .policy = policy::default_policy(),
                                 .last_alive = status->as_of});
  LIMBER_TRY(bill);
  status = journal->recounted_status(folder_.id);
  LIMBER_TRY(status);
  *status = without_coordinator(*status, JobState::kCancelled);
  status->bill = *bill;
  LIMBER_TRY(journal->commit({}, {&*status, 1}));
  return status;
}

Result<store::CoordinatorLock> lock_job(const store::JobFolder& folder) {
  const auto give_up_at = Clock::now() + kEndPatience;
  while (true) {
    auto lock = store::CoordinatorLock::take(folder);
    LIMBER_TRY(lock);
    if (*lock) {
      return **std::move(lock);
    }
    if (Clock::now() >= give_up_at) {
      return fail(fmt::format("job {} is still running", number(folder.id)),
                  "see it with `limber status`, or stop it with `limber cancel`");
    }
    std::this_thread::sleep_for(kRetryPause);
  }
}

}  // namespace limber::runtime
