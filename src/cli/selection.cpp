#include "cli/selection.hpp"

#include <limits>

#include "model/quantities.hpp"

namespace limber::cli {

Result<TaskQuery> selection(const Arguments& arguments, const JobStatus& status) {
  TaskQuery query{.job = status.id, .step = arguments.task, .failed_only = arguments.failed};
  std::string_view position;
  if (const auto bracket = query.step.find('['); bracket != std::string::npos && query.step.ends_with(']')) {
    position = std::string_view(arguments.task).substr(bracket + 1, query.step.size() - bracket - 2);
    query.step.resize(bracket);
  } else if (status.steps.size() == 1 && query.step != status.steps.front().name &&
             parse_count(query.step, 0, std::numeric_limits<Position>::max())) {
    position = arguments.task;
    query.step = status.steps.front().name;
  } else {
    return query;
  }
  const auto count = parse_count(position, 1, std::numeric_limits<Position>::max());
  if (!count) {
    return fail("--task: " + count.error().cause, "tasks count from 1, as in dock[1]");
  }
  query.position = static_cast<Position>(*count - 1);
  return query;
}

}  // namespace limber::cli
