#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/planner.hpp"
#include "policy/policy.hpp"

namespace limber::policy {

/// What one look-ahead concludes: what to do now, and when to look again.
struct Plan {
  struct Order {
    /// Made until the pool has `target` workers of the type.
    Launch launch;
    int count = 0;
    int target = 0;
  };

  struct Parting {
    std::string why;
    /// How long it may be idle first.
    Duration grace{};
  };

  /// Why the deadline will probably be missed.
  enum class Trouble { kNone, kImpossible, kBudget, kPreference };

  Course course;
  std::vector<Order> orders;
  /// Workers that go as soon as they run nothing and their paid time is up.
  std::map<WorkerId, Parting> partings;
  /// Busy ones that get no new task from then on.
  std::map<WorkerId, Time> rests;
  Time review_at = kNever;
  /// How long the rest will take, at a guess.
  Duration horizon{};
  /// Not while a step is unseen.
  std::optional<Prospect> prospect;
  std::vector<Priorities> priorities;
  Trouble trouble = Trouble::kNone;
  std::string warning;

  /// As of the last time that all courses were tried.
  struct Basis {
    double loss = 0;
    std::size_t seen_steps = 0;
  };
  Basis basis;
  bool tried_all = false;
  std::int64_t effort = 0;
};

/// From a scene to a plan.
class LookAhead : public Search {
 public:
  struct Brief {
    Time now;
    std::vector<std::pair<JobId, std::size_t>> steps_in_job;
    /// Only this course is checked, unless much has changed since its basis.
    std::optional<Course> followed;
    std::optional<Plan::Basis> basis;
    int most_workers = std::numeric_limits<int>::max();
  };

  LookAhead(Scene scene, Brief brief) : scene_(std::move(scene)), brief_(std::move(brief)) {}

  void run() override;
  Plan take_plan() { return std::move(plan_); }

 private:
  Trial choose(Planner& planner);
  void order_workers(Planner& planner, const Trial& trial, const Trial& committed);
  void part_with_workers(const Trial& trial, const Trial& committed);
  void schedule_review(const Trial& trial);
  void foresee(Planner& planner, const Trial& trial);
  Time at(double seconds) const;

  Scene scene_;
  Brief brief_;
  Plan plan_;
};

}  // namespace limber::policy
