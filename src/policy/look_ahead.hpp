#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/planner.hpp"
#include "policy/policy.hpp"
#include "policy/trouble.hpp"

namespace limber::policy {

/// Which courses a look-ahead tries: the one that is being followed, those near it, or all.
enum class Depth { kCheck, kNearby, kAll };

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

  Course course;
  std::vector<Order> orders;
  /// Workers that go as soon as they run nothing and their paid time is up.
  std::map<WorkerId, Parting> partings;
  /// How many of those that it saw are to stay.
  std::size_t kept = 0;
  /// Busy ones that get no new task from then on.
  std::map<WorkerId, Time> rests;
  Time review_at = kNever;
  /// How long the rest will take, at a guess.
  Duration horizon{};
  /// Not while a step is unseen.
  std::optional<Prospect> prospect;
  std::vector<Priorities> priorities;
  std::optional<Trouble> trouble;

  /// As of the last time that other courses were tried.
  double loss = 0;
  Depth depth = Depth::kCheck;
  std::int64_t effort = 0;
};

/// From a scene to a plan.
class LookAhead : public Search {
 public:
  struct Brief {
    Time now;
    std::vector<std::pair<JobId, std::size_t>> steps_in_job;
    std::optional<Course> followed;
    /// That of the course. A check goes deeper if it finds another.
    double loss = 0;
    Depth depth = Depth::kAll;
    int most_workers = std::numeric_limits<int>::max();
  };

  LookAhead(Scene scene, Brief brief) : scene_(std::move(scene)), brief_(std::move(brief)) {}

  void run() override;
  Plan take_plan() { return std::move(plan_); }

 private:
  Trial choose(Planner& planner);
  int reprieve(std::uint32_t kind, int wanted);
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
