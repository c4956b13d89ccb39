#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace limber {

/// Counts from 1 in a state folder.
enum class JobId : std::uint32_t {};
/// Counts from 1 in a journal; users see "w1".
enum class WorkerId : std::uint32_t {};
/// One definition of one step, unique in a journal. A step that must run afresh gets a new key.
enum class StepKey : std::uint32_t {};
/// The coordinator's epoch in the top 24 bits, so that no id returns after a restart.
enum class AttemptId : std::uint64_t {};

/// A place in Job::steps.
using StepIndex = std::size_t;
/// A place in Site::pools.
using PoolIndex = std::size_t;
/// A place in a step's items as last read, from 0. Users count from 1.
using Position = std::uint32_t;
/// A task's number within its step, which it keeps when the items are edited.
using Serial = std::uint32_t;

template <typename Id>
constexpr std::underlying_type_t<Id> number(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

inline std::string worker_name(WorkerId id) {
  return "w" + std::to_string(number(id));
}

inline std::string task_name(const std::string& step, Position position) {
  return step + "[" + std::to_string(position + 1) + "]";
}

/// Names a task in the journal and on the wire.
struct TaskKey {
  StepKey step{};
  Serial serial = 0;

  auto operator<=>(const TaskKey&) const = default;
};

}  // namespace limber
