#include "worker/environment.hpp"

#include <unistd.h>

#include <set>
#include <string_view>

namespace limber::worker {

Environment::Environment(const StepDefinition& step, const ItemShape& shape)
    : step_name_(step.name),
      constant_{"LIMBER_JOB=" + std::to_string(number(step.job)), "LIMBER_STEP=" + step.name} {
  std::set<std::string_view> taken{"LIMBER_JOB",     "LIMBER_STEP", "LIMBER_TASK", "LIMBER_ITEM",
                                   "LIMBER_ATTEMPT", "LIMBER_CPUS", "PWD"};
  for (const auto& [name, value] : step.recipe.env) {
    if (taken.insert(name).second) {
      Template& entry = templates_.emplace_back(parse_template(value, shape));
      entry.insert(entry.begin(), name + '=');
    }
  }
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    if (taken.insert(entry.substr(0, entry.find('='))).second) {
      constant_.emplace_back(entry);
    }
  }
  for (std::string& entry : constant_) {
    pointers_.push_back(entry.data());
  }
}

char* const* Environment::of(const Attempt& attempt, const TaskValues& values, const std::string& directory) {
  varying_.clear();
  for (const Template& entry : templates_) {
    varying_.push_back(fill(entry, values));
  }
  varying_.push_back("LIMBER_TASK=" + task_name(step_name_, values.position));
  varying_.push_back("LIMBER_ITEM=" + item_text(values.item));
  varying_.push_back("LIMBER_ATTEMPT=" + std::to_string(attempt.number));
  varying_.push_back("LIMBER_CPUS=" + std::to_string(attempt.reserved.cpus));
  varying_.push_back("PWD=" + directory);

  pointers_.resize(constant_.size());
  for (std::string& entry : varying_) {
    pointers_.push_back(entry.data());
  }
  pointers_.push_back(nullptr);
  return pointers_.data();
}

}  // namespace limber::worker
