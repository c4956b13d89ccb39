#pragma once

#include <string_view>

#include "formats/json_stream.hpp"

// The layout of WfFormat 1.5.
namespace limber::formats {

/// The parts of a record that are read. All others are passed over.
enum class Part {
  kOutside,
  kRoot,
  kWorkflow,
  kOlderTasks,
  kName,
  kSpecification,
  kExecution,
  kTasks,
  kTask,
  kTaskName,
  kParents,
  kParent,
  kChildren,
  kChild,
  kInputs,
  kInput,
  kOutputs,
  kOutput,
  kFiles,
  kFile,
  kSize,
  kRuns,
  kRun,
  kRuntime,
  kCores,
  kCommand,
  kProgram,
  kId
};

struct PartRule {
  Part within;
  /// Empty for the entries of a list.
  std::string_view key;
  Part part;
  JsonToken::Kind kind;
};

/// Null for a member that is passed over.
const PartRule* rule_for(Part within, std::string_view key);

}  // namespace limber::formats
