#include "cli/trace_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "formats/trace.hpp"

namespace limber::cli {

Result<TraceFile> TraceFile::open(const std::string& path, const store::Settings& settings, bool append) {
  for (const char* key :
       {setting::kJobFile, setting::kSite, setting::kEachLine, setting::kCommands, setting::kEarlier}) {
    if (std::error_code ignored;
        settings.contains(key) && std::filesystem::equivalent(path, path_of(settings, key), ignored)) {
      return fail(fmt::format("--trace: {} is one of the job's inputs", printable(path)),
                  "name another file");
    }
  }
  TraceFile trace;
  if (!path.empty()) {
    trace.path_ = path;
    trace.file_.open(path, append || path.starts_with("/dev/") ? std::ios::app : std::ios::trunc);
    if (!trace.file_) {
      return fail(fmt::format("--trace: cannot write {}: {}", printable(path), std::strerror(errno)));
    }
  }
  return trace;
}

void TraceFile::write(Duration at, const Notice& notice, const Job& job) {
  if (file_.is_open()) {
    file_ << formats::trace_line(at, notice, job);
  }
}

Result<> TraceFile::flush() {
  if (!file_.is_open() || file_.flush()) {
    return {};
  }
  file_.close();
  return fail(fmt::format("cannot write {}, so the trace ends here", printable(path_)));
}

}  // namespace limber::cli
