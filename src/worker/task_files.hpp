#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/placeholders.hpp"
#include "worker/descriptor.hpp"

namespace limber::worker {

/// Where one task runs, and the files that its streams go to.
struct Workplace {
  /// Absolute.
  std::string directory;
  /// None where Limber keeps the stream.
  Descriptor out;
  Descriptor err;
};

/// The files that a step names, read once. One that names none costs no system call.
class TaskFiles {
 public:
  TaskFiles(const Recipe& recipe, const ItemShape& shape);

  /// Checks the inputs, creates the folders and opens the files.
  Result<Workplace> prepare(const TaskValues& values) const;
  Result<> check_outputs(const TaskValues& values) const;

 private:
  Result<> open_streams(const TaskValues& values, Workplace& place) const;
  Result<> check(const std::vector<Template>& paths, const char* role, const TaskValues& values) const;
  bool matches_any(const Template& pattern, const TaskValues& values) const;

  std::filesystem::path folder_;
  Template workdir_;
  Template stdout_;
  Template stderr_;
  std::vector<Template> inputs_;
  std::vector<Template> outputs_;
};

}  // namespace limber::worker
