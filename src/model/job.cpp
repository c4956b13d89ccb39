#include "model/job.hpp"

namespace limber {

std::vector<StepIndex> Step::parents() const {
  std::vector<StepIndex> all = after;
  if (const auto* same = std::get_if<SameItemsAs>(&each)) {
    all.push_back(same->step);
  }
  return all;
}

Problem Step::problem_at(const std::string& key, std::string cause, std::string fix) const {
  Problem problem{.cause = std::move(cause), .fix = std::move(fix)};
  if (const auto found = places.find(places.contains(key) ? key : ""); found != places.end()) {
    problem.place = found->second;
  }
  return problem;
}

std::string Job::task_name(StepIndex step, Position position) const {
  return graph ? item_text(std::get<SharedItems>(steps[step].each)->at(position))
               : limber::task_name(steps[step].name, position);
}

}  // namespace limber
