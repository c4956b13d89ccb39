#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "model/experience.hpp"
#include "model/site.hpp"
#include "model/workload.hpp"

namespace limber::cli {

/// What `simulate` and `plan` read. Time begins at zero.
struct RehearsalInput {
  /// With the folder, and the site file that was found.
  store::Settings settings;
  /// A step keeps its ItemFile only if that is still to be written, and no earlier run has counted it.
  Workload workload;
  Site site;
  Goal goal;
  /// Null on a first run.
  std::shared_ptr<const Experience> experience;
  /// What is odd about the input, for standard error.
  std::vector<std::string> notes;

  /// Empty where nothing is known of the step.
  const StepExperience& earlier(StepIndex step) const;
};

/// Writes nothing. Refuses a task that can never run on any pool.
Result<RehearsalInput> read_rehearsal(const Arguments& arguments);

void tell_notes(const std::vector<std::string>& notes);

}  // namespace limber::cli
