#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/name_table.hpp"
#include "model/workload.hpp"

// What the readers of workflow records and batch logs have in common.
namespace limber::formats {

inline constexpr Bytes kLargestRecord = 8 * kGiB;
inline constexpr std::size_t kMostRecordedTasks = 20'000'000;

/// A place that is small enough to keep for each task.
struct Spot {
  int line = 0;
  int column = 0;
};

struct RecordedTask {
  NameIndex step = 0;
  int cpus = 1;
  Duration length{};
  Duration arrival{};
  Bytes input_size = 0;
  Bytes output_size = 0;
  Spot spot;
};

struct RecordedTasks {
  std::string file;
  NameTable ids;
  NameTable step_names;
  /// By index in `ids`, as are `order` and `edges`.
  std::vector<RecordedTask> tasks;
  /// Those that are to run, as in the file.
  std::vector<NameIndex> order;
  std::vector<TaskGraph::Edge> edges;
  bool has_sizes = false;

  Place place(Spot spot) const { return {.file = file, .line = spot.line, .column = spot.column}; }
  /// The task with this id, which is added if it is new. Refuses one too many.
  NameIndex find_or_add(std::string_view id, Spot spot);
};

/// Nothing if they are negative, not a number, or more than ten years.
std::optional<Duration> recorded_length(double seconds);

/// Refuses a cycle, and work past the limits. A step's place is that of its longest task.
Workload to_workload(RecordedTasks record, std::string name);

}  // namespace limber::formats
