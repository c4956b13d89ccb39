// Workflow records, batch logs, and what they and traces say as an earlier run.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/earlier_run.hpp"
#include "formats/job_file.hpp"
#include "formats/workload_file.hpp"
#include "model/quantities.hpp"
#include "support/scratch.hpp"

namespace limber::formats {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// With the tasks on line 2, and the runs on line 4.
std::string record_with(const std::string& tasks, const std::string& runs) {
  return "{\"workflow\": {\"specification\": {\"tasks\": [\n" + tasks +
         "\n]}, \"execution\": {\"tasks\": [\n" + runs + "\n]}}}";
}

std::string log_line(const std::string& first_five, const std::string& status = "1",
                     const std::string& last_two = "-1 -1") {
  return first_five + " -1 -1 -1 -1 -1 " + status + " 1 1 -1 -1 -1 " + last_two + "\n";
}

class Workloads : public ::testing::Test {
 protected:
  Result<WorkloadFile> read(const std::string& name, const std::string& text) const {
    return read_workload(scratch_.write(name, text));
  }

  /// A line for each task, or else the message without its folder and excerpt.
  std::string outline(const std::string& name, const std::string& text) const {
    const auto file = read(name, text);
    return file ? outline(file->workload) : message(file.error());
  }

  static std::string outline(const Workload& workload) {
    const Job& job = workload.job;
    const TaskGraph& graph = *job.graph;
    const auto name_of = [&](TaskIndex task) {
      return job.task_name(graph.step_of(task), graph.position_of(task));
    };
    std::string text;
    for (TaskIndex task = 0; task < graph.size(); ++task) {
      const Step& step = job.steps[graph.step_of(task)];
      text += name_of(task) + " of " + step.name + " x" + std::to_string(step.needs.cpus) + " " +
              duration_text(workload.steps[graph.step_of(task)].lengths[graph.position_of(task)]);
      text += graph.arrival(task) > 0s ? " at " + duration_text(graph.arrival(task)) : "";
      for (const TaskIndex parent : graph.parents(task)) {
        text += " after " + name_of(parent);
      }
      text += "\n";
    }
    return text;
  }

  static std::string message(Problem problem) {
    if (problem.place) {
      problem.place->file = std::filesystem::path(problem.place->file).filename();
      problem.place->excerpt.clear();
    }
    return to_text(problem);
  }

  Result<Experience> earlier(const std::string& name, const std::string& text, const Job& job,
                             const Site& site = {}) const {
    return read_earlier_run(scratch_.write(name, text), job, site);
  }

  static Timing timing(const std::string& item, Duration length) { return {fingerprint({item}), length}; }

 private:
  testing::Scratch scratch_;
};

TEST_F(Workloads, NamesARecordsStepsWhicheverPartComesFirst) {
  const std::string specification = R"("specification": {"tasks": [
      {"id": "d", "name": "join", "parents": ["b", "c"]},
      {"id": "a", "name": "split_x_ID01", "children": ["b", "c"], "new": {"id": 3, "parents": [[]]}},
      {"id": "b", "name": "map_ID02", "parents": ["a"]},
      {"id": "c", "name": "map_ID03", "parents": null},
      {"id": "e_ID"}]})";
  const std::string execution = R"("execution": {"tasks": [
      {"id": "a", "runtimeInSeconds": 1.5, "command": {"program": "split"}},
      {"id": "b", "runtimeInSeconds": 0, "coreCount": null},
      {"id": "c", "runtimeInSeconds": 2e1, "coreCount": 4.0},
      {"id": "d", "runtimeInSeconds": 3, "command": {"program": "a script"}},
      {"id": "e_ID", "runtimeInSeconds": 4, "coreCount": -1}]})";
  const std::string wanted =
      "d of join x1 3s after b after c\na of split x1 1.5s\nb of map x1 0s after a\nc of map x4 20s after a\n"
      "e_ID of e_ID x1 4s\n";
  EXPECT_EQ(outline("r.json", R"({"workflow": {)" + specification + "," + execution + "}}"), wanted);
  EXPECT_EQ(
      outline("R.JSON", "\xEF\xBB\xBF{\r\n\"workflow\": {" + execution + "," + specification + "}}\r\n"),
      wanted);
}

TEST_F(Workloads, AddsUpTheSizesOfATasksFiles) {
  const RecordedStep step = read("r.json", R"({"workflow": {"specification": {
      "tasks": [{"id": "a", "name": "s", "inputFiles": ["x", "y", "unlisted"], "outputFiles": ["z"]}, {"id": "b", "name": "s"}],
      "files": [{"id": "x", "sizeInBytes": 5000000000}, {"id": "y", "sizeInBytes": 7}, {"id": "z", "sizeInBytes": 9}]},
      "execution": {"tasks": [{"id": "a", "runtimeInSeconds": 1}, {"id": "b", "runtimeInSeconds": 1}]}}})")
                                .value()
                                .workload.steps.at(0);
  EXPECT_THAT(step.input_sizes, ElementsAre(5'000'000'007, 0));
  EXPECT_THAT(step.output_sizes, ElementsAre(9, 0));
}

TEST_F(Workloads, ExplainsMistakesInARecord) {
  const std::string run_a = R"({"id": "a", "runtimeInSeconds": 1})";
  const std::string runs =
      run_a + R"(, {"id": "b", "runtimeInSeconds": 1}, {"id": "c", "runtimeInSeconds": 1})";
  const std::string task_a = R"({"id": "a"})";
  for (
      const auto& [text, wanted] : std::vector<std::pair<std::string, std::string>>{
          {"", ": the file is empty"},
          {"[]", ":1:1: this is not a WfFormat record, which is one JSON object"},
          {"{\"workflow\": {\n  \"a\" 1}}", ":2:8: malformed JSON: unexpected number literal; expected ':'"},
          {"{\"workflow\": {", ":1:14: malformed JSON: unexpected end of input; expected string literal"},
          {R"({"workflow": {"tasks": []}})",
           ": there are no tasks under workflow.specification.tasks; this is the layout of WfFormat before "
           "1.5, so convert it"},
          {record_with(R"({"name": "a"})", run_a), R"(:2:1: this task has no "id")"},
          {record_with(R"({"id": "a", "parents": "b"})", run_a),
           R"(:2:24: "parents" should be a list, not text)"},
          {record_with(R"({"id": "a", "parents": ["z"]})", run_a),
           R"(:2:25: unknown parent "z": no task under "specification" has this id)"},
          {record_with(task_a, runs),
           R"(:4:37: unknown task "b": no task under "specification" has this id)"},
          {record_with(std::string(task_a).append(", ").append(task_a), run_a),
           R"(:2:14: the id "a" is repeated: the task at 2:1 has it too)"},
          {record_with(task_a, std::string(run_a).append(",").append(run_a)),
           R"(:4:36: the id "a" is repeated under "execution")"},
          {record_with(task_a, ""),
           R"(:2:1: task "a" has no duration: it is missing from workflow.execution.tasks)"},
          {record_with(task_a, task_a), R"(:4:1: task "a" has no "runtimeInSeconds")"},
          {record_with(task_a, R"({"runtimeInSeconds": -1, "id": "a"})"),
           R"(:4:22: task "a" has a negative duration: "runtimeInSeconds" is -1)"},
          {record_with(task_a, R"({"coreCount": 1e9})"),
           R"(:4:15: "coreCount" is 1000000000, which is not from 0 to 65,536)"},
          {record_with(
               R"({"id": "a", "parents": ["b"]}, {"id": "b", "parents": ["c"]}, {"id": "c", "parents": ["b"]})",
               runs),
           R"(:2:32: tasks wait for each other in a cycle: "b" after "c" after "b"; remove one of these dependencies)"}}) {
    EXPECT_EQ(outline("r.json", text), "r.json" + wanted);
  }
}

TEST_F(Workloads, ReadsAFileOfManyBlocksAndStillKnowsItsLines) {
  constexpr int kTasks = 6000;
  std::string tasks = R"({"id": "1", "name": "s"})";
  std::string runs = R"({"id": "1", "runtimeInSeconds": 1})";
  std::string log = log_line("1 0 0 1 1");
  for (int task = 2; task <= kTasks; ++task) {
    const std::string id = std::to_string(task);
    tasks += ",\n{\"id\": \"" + id + R"(", "name": "s", "parents": [")" + std::to_string(task - 1) + "\"]}";
    runs += R"(,{"runtimeInSeconds": 1, "id": ")" + id + "\"}";
    log += log_line(id + " 0 0 1 1");
  }
  EXPECT_THAT(outline("r.json", record_with(tasks, runs)),
              ::testing::EndsWith("\n6000 of s x1 1s after 5999\n"));
  EXPECT_THAT(outline("r.json", record_with(tasks + ",\n {}", runs)), HasSubstr("r.json:6002:2: "));
  EXPECT_EQ(read("l.swf", log).value().workload.job.graph->size(), kTasks);
  EXPECT_THAT(outline("l.swf", log + "x"), HasSubstr("l.swf:6001:1: "));
}

TEST_F(Workloads, ReadsABatchLog) {
  const std::string log = "; Version: 2.2\n;\n\n" + log_line("  1 0 5 10.5 2") +
                          "2\t7 -1 0 -1 -1 -1 8 600 -1 0 1 1 -1 3 -1 -1 -1 ; killed\n" +
                          log_line("3 9 -1 -1 -1", "5") + log_line("4 12 -1 20 -1", "-1", "3 -1") +
                          log_line("5 -1 -1 30 2", "1", "1 4.5") + log_line("6 -1 -1 1 2");
  const std::string wanted =
      "1 of batch x2 11s\n5 of batch x2 30s at 15s after 1\n6 of batch x2 1s at 12s\n2 of queue3 x8 0s at "
      "7s\n"
      "4 of batch x1 20s at 12s\n";
  EXPECT_EQ(outline("l.swf", log), wanted);
  EXPECT_THAT(read("l.swf", log).value().notes, ElementsAre(HasSubstr("left out 1 job with no run time")));

  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : log.substr(0, log.size() - 1)) {
    windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  EXPECT_EQ(outline("L.SWF", windows), wanted);
}

TEST_F(Workloads, CountsAJobThatRanInPartsOnce) {
  const std::string parts = log_line("1 0 0 10 1", "2") + log_line("1 -1 5 20 1", "3");
  EXPECT_EQ(outline("l.swf", log_line("1 0 0 31 1") + parts), "1 of batch x1 31s\n");
  EXPECT_EQ(outline("l.swf", parts + log_line("1 0 0 31 1")), "1 of batch x1 31s\n");
  EXPECT_EQ(outline("l.swf", parts), "1 of batch x1 30s\n");
}

TEST_F(Workloads, ExplainsMistakesInALog) {
  const std::string first = log_line("1 0 0 1 1");
  for (const auto& [text, wanted] : std::vector<std::pair<std::string, std::string>>{
           {"; only a header", ": the log has no jobs"},
           {first + "2 0 0 1",
            ":2:1: this line has 4 fields, and a job in the Standard Workload Format has 18"},
           {log_line("1 0 0 1,5 1"), R"(:1:7: field 4 is "1,5", which is not a number)"},
           {log_line("1 0 0 nan 1"), R"(:1:7: field 4 is "nan", which is not a number)"},
           {log_line("1 0 0 -5 1"), ":1:7: the run time -5 is negative"},
           {log_line("1 0 0 5 1.5"), ":1:9: the number of processors 1.5 is not a whole number"},
           {first + first, ":2: the job number 1 is repeated: line 1 has it too"},
           {log_line("1 0 0 1 1", "1", "9 0"), ":1: unknown preceding job 9"},
           {log_line("1 0 0 1 1", "1", "1 0"), R"(:1: tasks wait for each other in a cycle: "1" after "1")"},
           {std::string(3 * kMiB, '1'), ":1: this line is longer than 1M"}}) {
    EXPECT_THAT(outline("l.swf", text), ::testing::StartsWith("l.swf" + wanted));
  }
}

TEST_F(Workloads, TellsFormatsApart) {
  EXPECT_EQ(read("job.json", R"({"steps": {"a": {"run": "x"}}})").value().workload.job.steps.at(0).name, "a");
  EXPECT_THAT(outline("rounds.csv", "work_seconds\n1\n"), HasSubstr("round profiles are not supported yet"));
  EXPECT_THAT(outline("log.swf.gz", ""), HasSubstr("unpack it first"));
  EXPECT_THAT(outline("run.jsonl", ""), HasSubstr("the trace with --earlier"));
}

TEST_F(Workloads, MatchesAnEarlierRecordByStepAndTask) {
  const std::string tasks = R"({"id": "a", "name": "s"}, {"id": "b", "name": "s"})";
  const Job job = read("r.json", record_with(tasks + R"(, {"id": "c", "name": "new"})",
                                             R"({"id": "a", "runtimeInSeconds": 1},
      {"id": "b", "runtimeInSeconds": 1, "coreCount": 2}, {"id": "c", "runtimeInSeconds": 1})"))
                      .value()
                      .workload.job;
  const std::string before = record_with(
      tasks, R"({"id": "a", "runtimeInSeconds": 5}, {"id": "b", "runtimeInSeconds": 7, "coreCount": 4})");
  EXPECT_THAT(earlier("e.json", before, job).value().steps,
              ElementsAre(StepExperience{1, {timing("a", 5s)}},
                          StepExperience{2, {timing("a", 5s), timing("b", 7s)}}, StepExperience{}));
  EXPECT_THAT(
      message(earlier("e.swf", log_line("1 0 0 1 1"), job).error()),
      HasSubstr(
          R"(e.swf: this earlier run shares no step with the workload: it has "batch", and the workload has "s")"));
}

TEST_F(Workloads, LearnsLengthsAndBootsFromATrace) {
  const Job job =
      parse_job("steps: {s: {run: x, each: [p, q]}, t: {run: x, after_each: s}}", "job.yaml").value();
  const Site site{.pools = {{.name = "cloud", .types = {{.name = "fast", .speed_thousandths = 2000}}}}};
  const std::string trace =
      R"({"t": 0, "event": "worker_requested", "worker": "w1", "pool": "cloud", "type": "fast"}
{"t": 0, "event": "worker_requested", "worker": "w2", "pool": "cloud", "type": "fast"}
{"t": 0, "event": "worker_ready", "worker": "w2"}
{"t": 60, "event": "worker_ready", "worker": "w1"}

{"t": 60, "event": "task_started", "task": "t[2]", "step": "t", "worker": "w1"}
{"t": 61, "event": "something_new"}
{"t": 62, "event": "task_finished", "task": "s[1]", "step": "s", "worker": "w1", "ok": true, "seconds": 1.5}
{"t": 63, "event": "task_finished", "task": "s[2]", "step": "s", "worker": "w1", "ok": false, "seconds": 1}
{"t": 70, "event": "task_finished", "task": "t[2]", "step": "t", "worker": "w1", "ok": true}
)";
  EXPECT_EQ(
      earlier("t.jsonl", trace, job, site).value(),
      (Experience{.steps = {{2, {timing("p", 3s)}}, {2, {timing("q", 20s)}}}, .boots = {{"cloud", {60s}}}}));
  EXPECT_THAT(message(earlier("t.jsonl", trace + R"({"t": 7)", job).error()),
              HasSubstr("t.jsonl:11:7: malformed JSON"));
  EXPECT_THAT(message(earlier("t.jsonl", "{}", job).error()),
              HasSubstr("t.jsonl:1:1: this is not an event of a trace: key 'event' not found"));
}

}  // namespace
}  // namespace limber::formats
