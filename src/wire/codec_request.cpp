#include <algorithm>

#include "model/overloaded.hpp"
#include "wire/codec.hpp"
#include "wire/codec_fields.hpp"

namespace limber::wire {
namespace {

using namespace fields;
using fields::put;
using fields::take;

constexpr std::size_t kMostTasks = limits::kSteps * limits::kItemsInStep;

void put(const TaskQuery& query, protocol::TaskQuery* message) {
  message->set_job(number(query.job));
  message->set_step(query.step);
  if (query.position) {
    message->set_position(*query.position);
  }
  message->set_failed_only(query.failed_only);
  message->set_skip_silent(query.skip_silent);
  message->set_from_step(query.from_step);
  message->set_from_position(query.from_position);
  message->set_limit(std::min(query.limit, kMostTasks));
}

TaskQuery take(const protocol::TaskQuery& message) {
  return {
      .job = JobId{message.job()},
      .step = message.step(),
      .position = message.has_position() ? std::optional(take_position(message.position())) : std::nullopt,
      .failed_only = message.failed_only(),
      .skip_silent = message.skip_silent(),
      .from_step = within(message.from_step(), 0, limits::kSteps, "a page's first step"),
      .from_position = within(message.from_position(), 0, limits::kItemsInStep, "a page's first task"),
      .limit = within(message.limit(), 0, kMostTasks, "a page's size")};
}

void put(const AskChange& ask, protocol::AskChange* message) {
  message->set_job(number(ask.job));
  message->set_sets_deadline(ask.sets_deadline);
  message->set_sets_budget(ask.sets_budget);
  put(ask.goal, message->mutable_goal());
  for (const auto& [pool, workers] : ask.max) {
    auto* max = message->add_max();
    max->set_pool(pool);
    max->set_workers(workers);
  }
}

AskChange take(const protocol::AskChange& message) {
  AskChange ask{.job = JobId{message.job()},
                .sets_deadline = message.sets_deadline(),
                .sets_budget = message.sets_budget(),
                .goal = take(message.goal())};
  for (const auto& max : message.max()) {
    ask.max[max.pool()] = within(max.workers(), 0, limits::kWorkersInPool, "a pool's max");
  }
  return ask;
}

void put(const AskWaiting& ask, protocol::AskWaiting* message) {
  message->set_job(number(ask.job));
  message->set_step(ask.step);
  message->set_position(ask.position);
}

AskWaiting take(const protocol::AskWaiting& message) {
  return {.job = JobId{message.job()}, .step = message.step(), .position = take_position(message.position())};
}

Request take_request(const protocol::Request& message) {
  switch (message.kind_case()) {
    case protocol::Request::kStatusOf:
      return AskStatus{JobId{message.status_of()}};
    case protocol::Request::kCancel:
      return AskCancel{JobId{message.cancel()}};
    case protocol::Request::kTasks:
      return take(message.tasks());
    case protocol::Request::kChange:
      return take(message.change());
    case protocol::Request::kDecisionsOf:
      return AskDecisions{JobId{message.decisions_of()}};
    case protocol::Request::kWaiting:
      return take(message.waiting());
    case protocol::Request::KIND_NOT_SET:
      break;
  }
  unknown_kind();
}

}  // namespace

std::string encode_request(const Request& request) {
  protocol::Request message;
  std::visit(Overloaded{
                 [&](const AskStatus& ask) { message.set_status_of(number(ask.job)); },
                 [&](const AskCancel& ask) { message.set_cancel(number(ask.job)); },
                 [&](const TaskQuery& query) { put(query, message.mutable_tasks()); },
                 [&](const AskChange& ask) { put(ask, message.mutable_change()); },
                 [&](const AskDecisions& ask) { message.set_decisions_of(number(ask.job)); },
                 [&](const AskWaiting& ask) { put(ask, message.mutable_waiting()); },
             },
             request);
  return message.SerializeAsString();
}

Result<Request> decode_request(std::string_view frame) {
  return decode(frame, take_request);
}

}  // namespace limber::wire
