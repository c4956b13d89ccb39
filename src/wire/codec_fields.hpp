#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "model/goal.hpp"
#include "model/ids.hpp"
#include "model/limits.hpp"
#include "model/outcome.hpp"
#include "model/problem.hpp"
#include "wire/protocol.pb.h"

// What the parts of the codec share. `put` fills a message; `take` reads one, and throws Malformed.
namespace limber::wire::fields {

// Far above real use, and far enough below the limits of their types that sums do not overflow.
inline constexpr Duration kLongestDuration = std::chrono::years{100};
inline constexpr Duration kLatestTime = std::chrono::years{8'100};
inline constexpr Bytes kLargestSize = kMiB * kGiB;
inline constexpr std::int64_t kLargestTotal = std::int64_t{1} << 60;
inline constexpr int kLargestCount = 1'000'000'000;
inline constexpr std::size_t kLongestDetail = 16 * kKiB;

struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename Number, typename Least, typename Most>
Number within(Number value, Least least, Most most, const char* what) {
  if (std::cmp_less(value, least) || std::cmp_greater(value, most)) {
    throw Malformed(std::string(what) + " is out of range: " + std::to_string(value));
  }
  return value;
}

template <typename Enumeration>
Enumeration take_enumeration(int value, Enumeration last, const char* what) {
  return static_cast<Enumeration>(within(value, 0, number(last), what));
}

inline Duration take_duration(std::int64_t microseconds, const char* what) {
  return Duration{within(microseconds, 0, kLongestDuration.count(), what)};
}

/// For what is reckoned and not measured, so that a wild value does not make the whole message unreadable.
inline std::int64_t sendable(Duration duration) {
  return std::clamp(duration, Duration{}, kLongestDuration).count();
}

inline std::int64_t sendable(Money money) {
  return std::clamp<std::int64_t>(money.millionths, 0, kLargestTotal);
}

inline Time take_time(std::int64_t microseconds) {
  return Time{Duration{within(microseconds, 0, kLatestTime.count(), "a time")}};
}

inline Money take_money(std::int64_t millionths) {
  return Money{within(millionths, 0, kLargestTotal, "an amount of money")};
}

inline int take_workers(int count) {
  return within(count, 0, kLargestCount, "a number of workers");
}

inline Bytes take_size(Bytes size, const char* what) {
  return within(size, 0, kLargestSize, what);
}

inline Position take_position(Position position) {
  return within(position, 0, limits::kItemsInStep - 1, "a task's position");
}

inline const std::string& take_text(const std::string& text, std::size_t longest, const char* what) {
  if (text.size() > longest) {
    throw Malformed(std::string(what) + " is longer than " + std::to_string(longest) + " bytes");
  }
  return text;
}

inline void put(TaskKey task, protocol::TaskKey* message) {
  message->set_step(number(task.step));
  message->set_serial(task.serial);
}

inline TaskKey take(const protocol::TaskKey& message) {
  return {.step = StepKey{message.step()}, .serial = message.serial()};
}

inline void put(const Goal& goal, protocol::Goal* message) {
  if (goal.deadline) {
    message->set_deadline(goal.deadline->time_since_epoch().count());
  }
  if (goal.budget) {
    message->set_budget_millionths(goal.budget->millionths);
  }
  message->set_prefer(number(goal.prefer));
}

inline Goal take(const protocol::Goal& message) {
  return {.deadline = message.has_deadline() ? std::optional(take_time(message.deadline())) : std::nullopt,
          .budget = message.has_budget_millionths() ? std::optional(take_money(message.budget_millionths()))
                                                    : std::nullopt,
          .prefer = take_enumeration(message.prefer(), Prefer::kCost, "a preference")};
}

inline void put(const Outcome& outcome, protocol::Outcome* message) {
  message->set_ending(number(outcome.ending));
  message->set_code(outcome.code);
  // Cut, since a result that is refused would be sent again without end.
  message->set_detail(outcome.detail.substr(0, kLongestDetail));
  message->set_wall(outcome.usage.wall.count());
  message->set_cpu(outcome.usage.cpu.count());
  message->set_peak_memory(outcome.usage.peak_memory);
  message->set_stdout_size(outcome.output.stdout_size);
  message->set_stderr_size(outcome.output.stderr_size);
  message->set_cut(outcome.output.cut);
}

inline Outcome take(const protocol::Outcome& message) {
  return {.ending = take_enumeration(message.ending(), Ending::kIncomplete, "an ending"),
          .code = message.code(),
          .detail = take_text(message.detail(), kLongestDetail, "an outcome's detail"),
          .usage = {.wall = take_duration(message.wall(), "a wall time"),
                    .cpu = take_duration(message.cpu(), "a cpu time"),
                    .peak_memory = take_size(message.peak_memory(), "a peak of memory")},
          .output = {.stdout_size = take_size(message.stdout_size(), "the size of standard output"),
                     .stderr_size = take_size(message.stderr_size(), "the size of standard error"),
                     .cut = message.cut()}};
}

[[noreturn]] inline void unknown_kind() {
  throw Malformed("it is of no known kind");
}

template <typename Value, typename Message>
Result<Value> decode(std::string_view frame, Value (*take_message)(const Message&)) {
  try {
    Message message;
    if (!message.ParseFromArray(frame.data(),
                                static_cast<int>(within(frame.size(), 0, limits::kMessage, "its size")))) {
      throw Malformed("it cannot be parsed");
    }
    return take_message(message);
  } catch (const Malformed& error) {
    return fail(std::string("the other end sent a malformed message: ") + error.what());
  }
}

}  // namespace limber::wire::fields
