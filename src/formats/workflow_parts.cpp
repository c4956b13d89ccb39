#include "formats/workflow_parts.hpp"

#include <algorithm>
#include <array>

namespace limber::formats {

const PartRule* rule_for(Part within, std::string_view key) {
  using enum Part;
  using enum JsonToken::Kind;
  // What comes most often is first.
  static constexpr auto kRules = std::to_array<PartRule>({
      {kInputs, "", kInput, kText},
      {kOutputs, "", kOutput, kText},
      {kParents, "", kParent, kText},
      {kChildren, "", kChild, kText},
      {kTasks, "", kTask, kObject},
      {kTask, "id", kId, kText},
      {kTask, "name", kTaskName, kText},
      {kTask, "parents", kParents, kList},
      {kTask, "children", kChildren, kList},
      {kTask, "inputFiles", kInputs, kList},
      {kTask, "outputFiles", kOutputs, kList},
      {kFiles, "", kFile, kObject},
      {kFile, "id", kId, kText},
      {kFile, "sizeInBytes", kSize, kNumber},
      {kRuns, "", kRun, kObject},
      {kRun, "id", kId, kText},
      {kRun, "runtimeInSeconds", kRuntime, kNumber},
      {kRun, "coreCount", kCores, kNumber},
      {kRun, "command", kCommand, kObject},
      {kCommand, "program", kProgram, kText},
      {kOutside, "", kRoot, kObject},
      {kRoot, "name", kName, kText},
      {kRoot, "workflow", kWorkflow, kObject},
      {kWorkflow, "specification", kSpecification, kObject},
      {kWorkflow, "execution", kExecution, kObject},
      {kWorkflow, "tasks", kOlderTasks, kList},
      {kWorkflow, "jobs", kOlderTasks, kList},
      {kSpecification, "tasks", kTasks, kList},
      {kSpecification, "files", kFiles, kList},
      {kExecution, "tasks", kRuns, kList},
  });
  const auto* rule = std::find_if(kRules.begin(), kRules.end(), [&](const PartRule& candidate) {
    return candidate.within == within && candidate.key == key;
  });
  return rule != kRules.end() ? rule : nullptr;
}

}  // namespace limber::formats
