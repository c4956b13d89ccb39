#include "formats/workload_file.hpp"

#include <fmt/core.h>

#include "formats/batch_log.hpp"
#include "formats/input.hpp"
#include "formats/job_file.hpp"
#include "formats/recorded_tasks.hpp"
#include "formats/refusal.hpp"
#include "formats/workflow_record.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

/// JSON is also YAML, and `run` takes a job file under any name, as `--trace` does a trace.
WorkloadFormat format_of_json(const std::filesystem::path& file) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) {
    return WorkloadFormat::kWorkflowRecord;
  }
  std::string start;
  const auto read = attempt([&] {
    Input input(file, file.string(), kLargestRecord);
    while (std::ssize(start) <= limits::kYamlFile && input.append_block(start)) {
    }
    return true;
  });
  if (read && start.starts_with(R"({"t":)")) {
    return WorkloadFormat::kTrace;
  }
  const bool is_job = read && start.find(R"("steps")") != std::string::npos &&
                      start.find(R"("specification")") == std::string::npos &&
                      std::ssize(start) <= limits::kYamlFile;
  return is_job ? WorkloadFormat::kJobFile : WorkloadFormat::kWorkflowRecord;
}

Problem problem_with(const std::filesystem::path& file, std::string cause, std::string fix) {
  return {.cause = std::move(cause), .fix = std::move(fix), .place = Place{.file = file.string()}};
}

Result<WorkloadFile> read_log_workload(const std::filesystem::path& file) {
  auto log = read_batch_log(file);
  LIMBER_TRY(log);
  WorkloadFile read{.workload = std::move(log->workload)};
  if (log->left_out > 0) {
    read.notes.push_back(fmt::format("{}: left out {} with no run time", printable(file.string(), 400),
                                     count_text(log->left_out, "job")));
  }
  return read;
}

}  // namespace

Result<WorkloadFormat> format_of(const std::filesystem::path& file) {
  const std::string ending = lower_case(file.extension().string());
  if (ending == ".csv") {
    return fail(problem_with(file, "round profiles are not supported yet",
                             "give a job file, a WfFormat record (.json) or a batch log (.swf)"));
  }
  if (ending == ".gz" || ending == ".zip" || ending == ".bz2" || ending == ".xz" || ending == ".zst") {
    return fail(problem_with(file, "the file is packed", "unpack it first"));
  }
  if (ending == ".json") {
    return format_of_json(file);
  }
  if (ending == ".swf") {
    return WorkloadFormat::kBatchLog;
  }
  return ending == ".jsonl" ? WorkloadFormat::kTrace : WorkloadFormat::kJobFile;
}

Result<WorkloadFile> read_workload(const std::filesystem::path& file) {
  const auto format = format_of(file);
  LIMBER_TRY(format);
  switch (*format) {
    case WorkloadFormat::kWorkflowRecord:
      return read_workflow_record(file).map([](Workload&& read) { return WorkloadFile{std::move(read)}; });
    case WorkloadFormat::kBatchLog:
      return read_log_workload(file);
    case WorkloadFormat::kTrace:
      return fail(problem_with(file, "a trace does not say what waits for what, so it is no workload",
                               "give the job file, and the trace with --earlier"));
    case WorkloadFormat::kJobFile:
      break;
  }
  auto job = read_job_file(file);
  LIMBER_TRY(job);
  const std::size_t steps = job->steps.size();
  return WorkloadFile{{.job = *std::move(job), .steps = std::vector<RecordedStep>(steps)}};
}

}  // namespace limber::formats
