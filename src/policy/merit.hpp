#pragma once

#include <vector>

#include "policy/course.hpp"
#include "policy/scene.hpp"

namespace limber::policy {

/// Turns the user's goal into one number to make small. Its unit is a factor of e in cost.
class Merit {
 public:
  Merit(const Scene& scene, double work_seconds);

  double loss(const Forecast& forecast) const;
  double mean_loss(const std::vector<Forecast>& forecasts) const;

 private:
  double cost_of(const Forecast& forecast) const;
  double missed(double time) const;
  double overspending_loss(double money) const;
  double lateness_loss(double time) const;

  Scene::Aim aim_;
  int held_workers_ = 0;
  /// Time in which no task runs needs no margin for its tasks.
  double first_boot_ = 0;
  /// What a second of a free worker counts for, and what is added to every cost.
  double free_worth_ = 1;
  double base_cost_ = 0;
  /// The budget holds this back even for a job's last worker.
  double last_lease_ = 0;
  /// What a missed deadline counts for.
  double miss_ = 0;
  /// A share of the time that is left.
  double margin_ = 0;
  bool is_first_run_ = false;
};

}  // namespace limber::policy
