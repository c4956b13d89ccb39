#include "formats/batch_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "formats/line_reader.hpp"
#include "formats/recorded_tasks.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

struct LogField {
  /// From 1, as in the format's definition.
  std::size_t number;
  std::string_view name;
};

constexpr std::size_t kLogFields = 18;
constexpr LogField kJobNumber{1, "job number"};
constexpr LogField kSubmitTime{2, "submit time"};
constexpr LogField kRunTime{4, "run time"};
constexpr LogField kAllocated{5, "number of processors"};
constexpr LogField kRequested{8, "requested number of processors"};
constexpr LogField kJobStatus{11, "status"};
constexpr LogField kQueueNumber{15, "queue number"};
constexpr LogField kPrecedingJob{17, "preceding job"};
constexpr LogField kThinkTime{18, "think time"};

/// One job's line. Each reader gives nothing for -1.
class LogLine {
 public:
  LogLine(const LineReader& lines, std::string_view text) : lines_(lines) {
    std::size_t count = 0;
    for (std::string_view rest = text; !rest.empty(); ++count) {
      const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
      if (count < kLogFields) {
        words_.at(count) = word;
        values_.at(count) = to_number(word, count + 1);
      }
      rest = trimmed(rest.substr(word.size()));
    }
    // A few more are some site's own. Twice as many are two lines run together.
    if (count < kLogFields || count >= 2 * kLogFields - 1) {
      refuse(lines.place(text),
             fmt::format("this line has {}, and a job in the Standard Workload Format has {}",
                         count_text(static_cast<std::int64_t>(count), "field"), kLogFields),
             "write -1 for what is unknown");
    }
  }

  std::optional<Duration> time(LogField field) const {
    const double value = values_.at(field.number - 1);
    const auto length = recorded_length(value);
    if (!length && value != -1) {
      refuse_field(field, value < 0 ? "is negative" : "is more than ten years");
    }
    return length;
  }

  std::optional<std::int64_t> whole(LogField field, std::int64_t most = 1'000'000'000'000'000) const {
    const double value = values_.at(field.number - 1);
    if (value < -1 || value > static_cast<double>(most) || value != std::floor(value)) {
      refuse_field(field, "is not a whole number from 0 to " + count_text(most));
    }
    return value < 0 ? std::nullopt : std::optional(std::llround(value));
  }

  /// Also nothing for 0, which logs write where a field counts from 1.
  std::optional<std::int64_t> positive(LogField field, std::int64_t most = 1'000'000'000'000'000) const {
    const auto value = whole(field, most);
    return value == 0 ? std::nullopt : value;
  }

 private:
  double to_number(std::string_view word, std::size_t number) const {
    double value = 0;
    const char* end = word.data() + word.size();
    const auto read = std::from_chars(word.data(), end, value);
    if (read.ec != std::errc() || read.ptr != end || !std::isfinite(value)) {
      refuse(lines_.place(word),
             fmt::format("field {} is {}, which is not a number", number, in_quotes(word)),
             "a job's line is 18 numbers with spaces between them, and a comment begins with ;");
    }
    return value;
  }

  [[noreturn]] void refuse_field(LogField field, const std::string& cause) const {
    const std::string_view word = words_.at(field.number - 1);
    refuse(lines_.place(word), fmt::format("the {} {} {}", field.name, printable(word), cause),
           "only -1 stands for unknown");
  }

  const LineReader& lines_;
  std::array<std::string_view, kLogFields> words_;
  std::array<double, kLogFields> values_{};
};

class LogReader {
 public:
  explicit LogReader(const std::filesystem::path& file) : record_{.file = file.string()} {}

  void add(const LogLine& line, Spot spot) {
    const std::string id = std::to_string(line.whole(kJobNumber).value_or(spot.line));
    const NameIndex index = index_of(id, spot);
    // A job that was swapped out has a line for each part of its run, besides the one for all of it.
    const std::int64_t status = line.whole(kJobStatus).value_or(1);
    const bool is_part = status >= 2 && status <= 4;
    const Seen before = jobs_[index].seen;
    const auto length = line.time(kRunTime);
    if (before == Seen::kWhole && !is_part) {
      refuse(record_.place(spot), fmt::format("the job number {} is repeated: line {} has it too", id,
                                              record_.tasks[index].spot.line));
    }
    if (before == Seen::kParts && is_part) {
      record_.tasks[index].length += length.value_or(0s);
    }
    if (before != Seen::kNamed && is_part) {
      return;
    }
    if (before == Seen::kNamed) {
      record_.order.push_back(index);
    }
    jobs_[index] = {.seen = is_part ? Seen::kParts : Seen::kWhole, .ran = length.has_value()};
    const RecordedTask task = read_task(line, index, spot);
    record_.tasks[index] = task;
  }

  BatchLog finish(std::string name) && {
    for (NameIndex index = 0; index < jobs_.size(); ++index) {
      if (jobs_[index].seen == Seen::kNamed) {
        refuse(record_.place(record_.tasks[index].spot),
               fmt::format("unknown preceding job {}: no line has this number", record_.ids[index]),
               "write -1 for none");
      }
    }
    const auto left_out = std::erase_if(record_.order, [&](NameIndex index) { return !jobs_[index].ran; });
    std::erase_if(record_.edges,
                  [&](TaskGraph::Edge edge) { return !jobs_[edge.parent].ran || !jobs_[edge.child].ran; });
    if (record_.order.empty()) {
      refuse({.file = record_.file},
             left_out > 0 ? "no job in the log has a run time" : "the log has no jobs");
    }
    return {.workload = to_workload(std::move(record_), std::move(name)),
            .left_out = static_cast<std::int64_t>(left_out)};
  }

 private:
  enum class Seen { kNamed, kParts, kWhole };

  struct LoggedJob {
    Seen seen = Seen::kNamed;
    bool ran = false;
  };

  NameIndex index_of(const std::string& id, Spot spot) {
    const NameIndex index = record_.find_or_add(id, spot);
    jobs_.resize(record_.tasks.size());
    return index;
  }

  RecordedTask read_task(const LogLine& line, NameIndex index, Spot spot) {
    // Where the submit time is unknown, it follows from the preceding job, or else from the line above.
    Duration implied = latest_submit_;
    if (const auto preceding = line.positive(kPrecedingJob)) {
      const NameIndex parent = index_of(std::to_string(*preceding), spot);
      record_.edges.push_back({.parent = parent, .child = index});
      implied =
          record_.tasks[parent].arrival + record_.tasks[parent].length + line.time(kThinkTime).value_or(0s);
    }
    const auto submitted = line.time(kSubmitTime);
    latest_submit_ = submitted.value_or(latest_submit_);
    const auto queue = line.whole(kQueueNumber);
    const auto allocated = line.positive(kAllocated, limits::kCpus);
    const auto cpus = allocated ? allocated : line.positive(kRequested, limits::kCpus);
    return {.step = record_.step_names.add(queue ? fmt::format("queue{}", *queue) : "batch"),
            .cpus = static_cast<int>(cpus.value_or(1)),
            .length = line.time(kRunTime).value_or(0s),
            .arrival = submitted.value_or(std::min<Duration>(implied, std::chrono::years(10))),
            .spot = spot};
  }

  RecordedTasks record_;
  std::vector<LoggedJob> jobs_;
  Duration latest_submit_{};
};

}  // namespace

Result<BatchLog> read_batch_log(const std::filesystem::path& file) {
  return attempt([&] {
    Input input(file, file.string(), kLargestRecord);
    LineReader lines(input);
    LogReader reader(file);
    while (const auto line = lines.next()) {
      if (const std::string_view text = trimmed(line->substr(0, line->find(';'))); !text.empty()) {
        reader.add(LogLine(lines, text), {.line = lines.number()});
      }
    }
    return std::move(reader).finish(file.stem().string());
  });
}

}  // namespace limber::formats
