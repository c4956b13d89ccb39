#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "model/messages.hpp"
#include "model/problem.hpp"
#include "model/status.hpp"

// Messages to frames and back. Decoding checks every range, so what comes out is safe to act on.
namespace limber::wire {

/// A piece of the output of the next Finished. The pieces come in order, with only heartbeats between them.
struct OutputPiece {
  /// Output::size() of the whole.
  Bytes total = 0;
  std::string data;

  bool operator==(const OutputPiece&) const = default;
};

using FromWorker = std::variant<Report, OutputPiece>;

std::string encode_order(const Order& order);
Result<Order> decode_order(std::string_view frame);

std::string encode_report(const Report& report);
std::string encode_output(const OutputPiece& piece);
Result<FromWorker> decode_from_worker(std::string_view frame);

// What other commands ask of a live coordinator. Each request gets one reply.

struct AskStatus {
  JobId job{};
};
/// Answered, with the job's status, once the job has ended and its workers are gone.
struct AskCancel {
  JobId job{};
};
/// Answered, with the job's status, once the change is on disk. All of it is made, or none.
struct AskChange {
  JobId job{};
  /// Which parts of `goal` count.
  bool sets_deadline = false;
  bool sets_budget = false;
  Goal goal;
  /// By the pool's name.
  std::map<std::string, int> max;

  bool operator==(const AskChange&) const = default;
};
struct AskDecisions {
  JobId job{};
};
/// Answered with an Explanation.
struct AskWaiting {
  JobId job{};
  std::string step;
  Position position = 0;

  bool operator==(const AskWaiting&) const = default;
};
struct Explanation {
  std::string text;
};
using Request = std::variant<AskStatus, AskCancel, TaskQuery, AskChange, AskDecisions, AskWaiting>;
using Reply =
    std::variant<Problem, JobStatus, std::vector<TaskReport>, std::vector<DecisionRecord>, Explanation>;

std::string encode_request(const Request& request);
Result<Request> decode_request(std::string_view frame);

/// Of a Problem, only the cause and the fix travel.
std::string encode_reply(const Reply& reply);
Result<Reply> decode_reply(std::string_view frame);

}  // namespace limber::wire
