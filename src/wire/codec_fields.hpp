#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "model/ids.hpp"
#include "model/limits.hpp"
#include "model/outcome.hpp"
#include "model/problem.hpp"
#include "wire/protocol.pb.h"

// What the two halves of the codec share. `put` fills a message; `take` reads one, and throws Malformed.
namespace limber::wire::fields {

// Far above real use, and far enough below the limits of their types that sums do not overflow.
inline constexpr Duration kLongestDuration = std::chrono::years{100};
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
