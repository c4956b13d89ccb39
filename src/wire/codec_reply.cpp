#include <vector>

#include "model/overloaded.hpp"
#include "wire/codec.hpp"
#include "wire/codec_fields.hpp"

namespace limber::wire {
namespace {

using namespace fields;
using fields::put;
using fields::take;

std::int64_t take_tasks(std::int64_t count) {
  return within(count, 0, limits::kItemsInStep, "a number of tasks");
}

void put(const Problem& problem, protocol::Problem* message) {
  message->set_cause(problem.cause);
  message->set_fix(problem.fix);
}

void put(const StepStatus& step, protocol::StepStatus* message) {
  message->set_key(number(step.key));
  message->set_name(step.name);
  message->set_waiting(step.tasks.waiting);
  message->set_running(step.tasks.running);
  message->set_done(step.tasks.done);
  message->set_failed(step.tasks.failed);
  message->set_skipped(step.tasks.skipped);
  message->set_problem(step.problem);
}

StepStatus take(const protocol::StepStatus& message) {
  return {.key = StepKey{message.key()},
          .name = message.name(),
          .tasks = {.waiting = take_tasks(message.waiting()),
                    .running = take_tasks(message.running()),
                    .done = take_tasks(message.done()),
                    .failed = take_tasks(message.failed()),
                    .skipped = take_tasks(message.skipped())},
          .problem = message.problem()};
}

void put(const PoolStatus& pool, protocol::PoolStatus* message) {
  message->set_name(pool.name);
  message->set_booting(pool.booting);
  message->set_ready(pool.ready);
  message->set_problem(pool.problem);
}

PoolStatus take(const protocol::PoolStatus& message) {
  return {.name = message.name(),
          .booting = take_workers(message.booting()),
          .ready = take_workers(message.ready()),
          .problem = message.problem()};
}

void put(const Bill& bill, protocol::Bill* message) {
  message->set_cost_millionths(bill.cost.millionths);
  message->set_worker_time(bill.worker_time.count());
  message->set_peak_workers(bill.peak_workers);
  message->set_launches(bill.launches);
}

Bill take(const protocol::Bill& message) {
  return {.cost = Money{within(message.cost_millionths(), 0, kLargestTotal, "a cost")},
          .worker_time = Duration{within(message.worker_time(), 0, kLargestTotal, "the workers' time")},
          .peak_workers = take_workers(message.peak_workers()),
          .launches = take_workers(message.launches())};
}

void put(const JobStatus& status, protocol::JobStatus* message) {
  message->set_id(number(status.id));
  message->set_name(status.name);
  message->set_state(number(status.state));
  message->set_policy(status.policy);
  for (const StepStatus& step : status.steps) {
    put(step, message->add_steps());
  }
  message->set_started(status.started.time_since_epoch().count());
  message->set_as_of(status.as_of.time_since_epoch().count());
  message->set_elapsed(status.elapsed.count());
  put(status.bill, message->mutable_bill());
  if (status.time_left) {
    message->set_time_left(sendable(*status.time_left));
  }
  put(status.goal, message->mutable_goal());
  if (status.deadline_met) {
    message->set_deadline_met(*status.deadline_met);
  }
  if (status.cost_to_finish) {
    message->set_cost_to_finish_millionths(sendable(*status.cost_to_finish));
  }
  if (status.budget_to_finish) {
    message->set_budget_to_finish_millionths(sendable(*status.budget_to_finish));
  }
  if (status.expected_cost) {
    message->set_expected_cost_millionths(sendable(*status.expected_cost));
  }
  for (const PoolStatus& pool : status.pools) {
    put(pool, message->add_pools());
  }
}

JobStatus take(const protocol::JobStatus& message) {
  JobStatus status{.id = JobId{message.id()},
                   .name = message.name(),
                   .state = take_enumeration(message.state(), JobState::kOverBudget, "a job's state"),
                   .policy = message.policy(),
                   .started = take_time(message.started()),
                   .as_of = take_time(message.as_of()),
                   .elapsed = take_duration(message.elapsed(), "a job's time"),
                   .bill = take(message.bill()),
                   .goal = take(message.goal())};
  if (message.has_deadline_met()) {
    status.deadline_met = message.deadline_met();
  }
  if (message.has_cost_to_finish_millionths()) {
    status.cost_to_finish = take_money(message.cost_to_finish_millionths());
  }
  if (message.has_budget_to_finish_millionths()) {
    status.budget_to_finish = take_money(message.budget_to_finish_millionths());
  }
  if (message.has_expected_cost_millionths()) {
    status.expected_cost = take_money(message.expected_cost_millionths());
  }
  for (const auto& step : message.steps()) {
    status.steps.push_back(take(step));
  }
  if (message.has_time_left()) {
    status.time_left = take_duration(message.time_left(), "the time left");
  }
  for (const auto& pool : message.pools()) {
    status.pools.push_back(take(pool));
  }
  return status;
}

void put(const AttemptRecord& attempt, protocol::AttemptRecord* message) {
  put(attempt.task, message->mutable_task());
  message->set_number(attempt.number);
  message->set_verdict(number(attempt.verdict));
  message->set_worker(number(attempt.worker));
  message->set_ended(attempt.ended.time_since_epoch().count());
  put(attempt.outcome, message->mutable_outcome());
  message->set_output_offset(attempt.outcome.output.offset);
  message->set_raised_memory(attempt.raised_memory);
}

AttemptRecord take(const protocol::AttemptRecord& message) {
  AttemptRecord attempt{.task = take(message.task()),
                        .number = within(message.number(), 1, kLargestCount, "an attempt's number"),
                        .verdict = take_enumeration(message.verdict(), Verdict::kRerun, "a verdict"),
                        .worker = WorkerId{message.worker()},
                        .ended = take_time(message.ended()),
                        .outcome = take(message.outcome()),
                        .raised_memory = take_size(message.raised_memory(), "an amount of memory")};
  attempt.outcome.output.offset = within(message.output_offset(), 0, kLargestTotal, "an offset of output");
  return attempt;
}

void put(const std::vector<TaskReport>& tasks, protocol::TaskReports* message) {
  for (const TaskReport& task : tasks) {
    auto* entry = message->add_tasks();
    entry->set_step_index(task.step_index);
    entry->set_step(task.step);
    entry->set_position(task.position);
    entry->set_item(task.item);
    put(task.attempt, entry->mutable_attempt());
  }
}

std::vector<TaskReport> take(const protocol::TaskReports& message) {
  std::vector<TaskReport> tasks;
  for (const auto& entry : message.tasks()) {
    tasks.push_back({.step_index = within(entry.step_index(), 0, limits::kSteps - 1, "a step's index"),
                     .step = entry.step(),
                     .position = take_position(entry.position()),
                     .item = entry.item(),
                     .attempt = take(entry.attempt())});
  }
  return tasks;
}

void put(const std::vector<DecisionRecord>& decisions, protocol::DecisionRecords* message) {
  for (const DecisionRecord& decision : decisions) {
    auto* entry = message->add_decisions();
    entry->set_job(number(decision.job));
    entry->set_when(decision.when.time_since_epoch().count());
    entry->set_pool(decision.pool);
    entry->set_change(decision.change);
    entry->set_size(decision.size);
    entry->set_why(decision.why);
  }
}

std::vector<DecisionRecord> take(const protocol::DecisionRecords& message) {
  std::vector<DecisionRecord> decisions;
  for (const auto& entry : message.decisions()) {
    decisions.push_back({.job = JobId{entry.job()},
                         .when = take_time(entry.when()),
                         .pool = entry.pool(),
                         .change = within(entry.change(), -kLargestCount, kLargestCount, "a change of size"),
                         .size = take_workers(entry.size()),
                         .why = entry.why()});
  }
  return decisions;
}

Reply take_reply(const protocol::Reply& message) {
  switch (message.kind_case()) {
    case protocol::Reply::kProblem:
      return Problem{.cause = message.problem().cause(), .fix = message.problem().fix()};
    case protocol::Reply::kStatus:
      return take(message.status());
    case protocol::Reply::kTasks:
      return take(message.tasks());
    case protocol::Reply::kDecisions:
      return take(message.decisions());
    case protocol::Reply::kExplanation:
      return Explanation{message.explanation()};
    case protocol::Reply::KIND_NOT_SET:
      break;
  }
  unknown_kind();
}

}  // namespace

std::string encode_reply(const Reply& reply) {
  protocol::Reply message;
  std::visit(Overloaded{
                 [&](const Problem& problem) { put(problem, message.mutable_problem()); },
                 [&](const JobStatus& status) { put(status, message.mutable_status()); },
                 [&](const std::vector<TaskReport>& tasks) { put(tasks, message.mutable_tasks()); },
                 [&](const std::vector<DecisionRecord>& made) { put(made, message.mutable_decisions()); },
                 [&](const Explanation& explanation) { message.set_explanation(explanation.text); },
             },
             reply);
  return message.SerializeAsString();
}

Result<Reply> decode_reply(std::string_view frame) {
  return decode(frame, take_reply);
}

}  // namespace limber::wire
