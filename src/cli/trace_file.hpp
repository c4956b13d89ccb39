#pragma once

#include <fstream>
#include <string>

#include "cli/settings.hpp"
#include "model/job.hpp"
#include "model/notices.hpp"

namespace limber::cli {

/// `--trace`. Does nothing if the path is empty.
class TraceFile {
 public:
  /// A resumed job adds to its trace. Refuses a file that `settings` name as an input.
  static Result<TraceFile> open(const std::string& path, const store::Settings& settings, bool append);

  void write(Duration at, const Notice& notice, const Job& job);
  /// Fails once, if any write did.
  Result<> flush();

 private:
  std::string path_;
  std::ofstream file_;
};

}  // namespace limber::cli
