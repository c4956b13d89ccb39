#pragma once

#include <fstream>
#include <string>

#include "model/job.hpp"
#include "model/notices.hpp"

namespace limber::cli {

/// `--trace`. Does nothing if the path is empty.
class TraceFile {
 public:
  /// A resumed job adds to its trace.
  static Result<TraceFile> open(const std::string& path, bool append);

  void write(Duration at, const Notice& notice, const Job& job);
  /// Fails once, if any write did.
  Result<> flush();

 private:
  std::string path_;
  std::ofstream file_;
};

}  // namespace limber::cli
