#include <memory>
#include <vector>

#include "model/overloaded.hpp"
#include "wire/codec.hpp"
#include "wire/codec_fields.hpp"

namespace limber::wire {
namespace {

using namespace fields;
using fields::put;
using fields::take;

using Texts = google::protobuf::RepeatedPtrField<std::string>;

constexpr std::size_t kLongestName = 255;

void put(const std::vector<std::string>& texts, Texts* message) {
  message->Add(texts.begin(), texts.end());
}

std::vector<std::string> take(const Texts& message) {
  return {message.begin(), message.end()};
}

void put(Resources resources, protocol::Resources* message) {
  message->set_cpus(resources.cpus);
  message->set_memory(resources.memory);
}

Resources take(const protocol::Resources& message) {
  return {.cpus = within(message.cpus(), 1, limits::kCpus, "a number of cpus"),
          .memory = take_size(message.memory(), "an amount of memory")};
}

void put(const Attempt& attempt, protocol::Attempt* message) {
  message->set_id(number(attempt.id));
  message->set_lane(number(attempt.lane));
  put(attempt.task, message->mutable_task());
  message->set_number(attempt.number);
  put(attempt.reserved, message->mutable_reserved());
}

Attempt take(const protocol::Attempt& message) {
  return {.id = AttemptId{message.id()},
          .lane = AttemptId{message.lane()},
          .task = take(message.task()),
          .number = within(message.number(), 1, kLargestCount, "an attempt's number"),
          .reserved = take(message.reserved())};
}

void put(const std::vector<AttemptId>& attempts, protocol::Attempts* message) {
  for (const AttemptId id : attempts) {
    message->add_ids(number(id));
  }
}

std::vector<AttemptId> take(const protocol::Attempts& message) {
  std::vector<AttemptId> attempts;
  attempts.reserve(message.ids_size());
  for (const std::uint64_t id : message.ids()) {
    attempts.push_back(AttemptId{id});
  }
  return attempts;
}

void put(const Recipe& recipe, protocol::Recipe* message) {
  message->set_form(number(recipe.form));
  put(recipe.run, message->mutable_run());
  put(recipe.wrapper, message->mutable_wrapper());
  for (const auto& [name, value] : recipe.env) {
    auto* variable = message->add_env();
    variable->set_name(name);
    variable->set_value(value);
  }
  message->set_folder(recipe.folder);
  message->set_workdir(recipe.workdir);
  message->set_stdout_path(recipe.stdout_path);
  message->set_stderr_path(recipe.stderr_path);
  put(recipe.inputs, message->mutable_inputs());
  put(recipe.outputs, message->mutable_outputs());
  if (recipe.timeout) {
    message->set_timeout(recipe.timeout->count());
  }
  message->set_max_output(recipe.max_output);
}

Recipe take(const protocol::Recipe& message) {
  Recipe recipe{.form = take_enumeration(message.form(), Recipe::Form::kItemIsCommand, "a command's form"),
                .run = take(message.run()),
                .wrapper = take(message.wrapper()),
                .folder = message.folder(),
                .workdir = message.workdir(),
                .stdout_path = message.stdout_path(),
                .stderr_path = message.stderr_path(),
                .inputs = take(message.inputs()),
                .outputs = take(message.outputs()),
                .max_output = within(message.max_output(), 0, kLargestTotal, "a cap on output")};
  if (recipe.run.empty() && recipe.form != Recipe::Form::kItemIsCommand) {
    throw Malformed("a step has no command");
  }
  for (const auto& variable : message.env()) {
    recipe.env[variable.name()] = variable.value();
  }
  if (message.has_timeout()) {
    recipe.timeout = take_duration(message.timeout(), "a timeout");
  }
  return recipe;
}

void put(const order::Welcome& welcome, protocol::Welcome* message) {
  message->set_worker(number(welcome.worker));
  message->set_lease(welcome.lease.count());
}

order::Welcome take(const protocol::Welcome& message) {
  return {.worker = WorkerId{message.worker()},
          .lease = Duration{within(message.lease(), 1, kLongestDuration.count(), "a lease")}};
}

void put(const StepDefinition& step, protocol::Define* message) {
  message->set_key(number(step.key));
  message->set_job(number(step.job));
  message->set_name(step.name);
  put(step.recipe, message->mutable_recipe());
  put(step.columns, message->mutable_columns());
}

StepDefinition take(const protocol::Define& message) {
  return {.key = StepKey{message.key()},
          .job = JobId{message.job()},
          .name = message.name(),
          .recipe = take(message.recipe()),
          .columns = take(message.columns())};
}

void put(const order::Assign& assign, protocol::Assign* message) {
  put(assign.attempt, message->mutable_attempt());
  message->set_position(assign.position);
  put(assign.item, message->mutable_item());
}

order::Assign take(const protocol::Assign& message) {
  return {.attempt = take(message.attempt()),
          .position = take_position(message.position()),
          .item = take(message.item())};
}

Order take_order(const protocol::Order& message) {
  switch (message.kind_case()) {
    case protocol::Order::kWelcome:
      return take(message.welcome());
    case protocol::Order::kDefine:
      return order::Define{std::make_shared<const StepDefinition>(take(message.define()))};
    case protocol::Order::kAssign:
      return take(message.assign());
    case protocol::Order::kRecall:
      return order::Recall{};
    case protocol::Order::kStop:
      return order::Stop{AttemptId{message.stop()}};
    case protocol::Order::kAcknowledge:
      return order::Acknowledge{take(message.acknowledge())};
    case protocol::Order::kDrain:
      return order::Drain{};
    case protocol::Order::kDismiss:
      return order::Dismiss{message.dismiss()};
    case protocol::Order::kHeartbeat:
      return order::Heartbeat{};
    case protocol::Order::KIND_NOT_SET:
      break;
  }
  unknown_kind();
}

void put(const report::Hello& hello, protocol::Hello* message) {
  if (hello.worker) {
    message->set_worker(number(*hello.worker));
  }
  message->set_instance(hello.instance);
  message->set_host(hello.host);
  message->set_age(sendable(hello.age));
  put(hello.size, message->mutable_size());
  for (const Attempt& attempt : hello.held) {
    put(attempt, message->add_held());
  }
  if (hello.life_left) {
    message->set_life_left(sendable(*hello.life_left));
  }
}

report::Hello take(const protocol::Hello& message) {
  report::Hello hello{.instance = take_text(message.instance(), kLongestName, "a worker's instance"),
                      .host = take_text(message.host(), kLongestName, "a host name"),
                      .size = take(message.size()),
                      .age = take_duration(message.age(), "a worker's age")};
  if (message.has_worker()) {
    hello.worker = WorkerId{message.worker()};
  }
  for (const auto& attempt : message.held()) {
    hello.held.push_back(take(attempt));
  }
  if (message.has_life_left()) {
    hello.life_left = take_duration(message.life_left(), "a worker's life");
  }
  return hello;
}

void put(const report::Finished& finished, protocol::Finished* message) {
  put(finished.attempt, message->mutable_attempt());
  put(finished.outcome, message->mutable_outcome());
}

report::Finished take(const protocol::Finished& message) {
  return {.attempt = take(message.attempt()), .outcome = take(message.outcome())};
}

OutputPiece take(const protocol::OutputPiece& message) {
  return {
      .total = within(message.total(), message.data().size(), kLargestSize, "the size of a task's output"),
      .data = message.data()};
}

FromWorker take_from_worker(const protocol::FromWorker& message) {
  switch (message.kind_case()) {
    case protocol::FromWorker::kHello:
      return take(message.hello());
    case protocol::FromWorker::kFinished:
      return take(message.finished());
    case protocol::FromWorker::kGaveBack:
      return report::GaveBack{take(message.gave_back())};
    case protocol::FromWorker::kDrained:
      return report::Drained{};
    case protocol::FromWorker::kLeaving:
      return report::Leaving{};
    case protocol::FromWorker::kExpiring:
      return report::Expiring{take_duration(message.expiring(), "a worker's life")};
    case protocol::FromWorker::kHeartbeat:
      return report::Heartbeat{};
    case protocol::FromWorker::kOutput:
      return take(message.output());
    case protocol::FromWorker::KIND_NOT_SET:
      break;
  }
  unknown_kind();
}

}  // namespace

std::string encode_order(const Order& order) {
  protocol::Order message;
  std::visit(Overloaded{
                 [&](const order::Welcome& welcome) { put(welcome, message.mutable_welcome()); },
                 [&](const order::Define& define) { put(*define.step, message.mutable_define()); },
                 [&](const order::Assign& assign) { put(assign, message.mutable_assign()); },
                 [&](const order::Recall&) { message.mutable_recall(); },
                 [&](const order::Stop& stop) { message.set_stop(number(stop.attempt)); },
                 [&](const order::Acknowledge& known) { put(known.attempts, message.mutable_acknowledge()); },
                 [&](const order::Drain&) { message.mutable_drain(); },
                 [&](const order::Dismiss& dismiss) { message.set_dismiss(dismiss.why); },
                 [&](const order::Heartbeat&) { message.mutable_heartbeat(); },
             },
             order);
  return message.SerializeAsString();
}

Result<Order> decode_order(std::string_view frame) {
  return decode(frame, take_order);
}

std::string encode_report(const Report& report) {
  protocol::FromWorker message;
  std::visit(Overloaded{
                 [&](const report::Hello& hello) { put(hello, message.mutable_hello()); },
                 [&](const report::Finished& finished) { put(finished, message.mutable_finished()); },
                 [&](const report::GaveBack& given) { put(given.attempts, message.mutable_gave_back()); },
                 [&](const report::Drained&) { message.mutable_drained(); },
                 [&](const report::Leaving&) { message.mutable_leaving(); },
                 [&](const report::Expiring& end) { message.set_expiring(sendable(end.life_left)); },
                 [&](const report::Heartbeat&) { message.mutable_heartbeat(); },
             },
             report);
  return message.SerializeAsString();
}

std::string encode_output(const OutputPiece& piece) {
  protocol::FromWorker message;
  message.mutable_output()->set_total(piece.total);
  message.mutable_output()->set_data(piece.data);
  return message.SerializeAsString();
}

Result<FromWorker> decode_from_worker(std::string_view frame) {
  return decode(frame, take_from_worker);
}

}  // namespace limber::wire
