#pragma once

#include <vector>

#include "policy/course.hpp"
#include "policy/futures.hpp"

namespace limber::policy {

/// Plays the rest of the work through, placing tasks as the scheduler does: the most urgent first, on the
/// fullest worker.
class Rollout {
 public:
  Rollout(const Scene& scene, const std::vector<double>& urgencies);

  Forecast play(const Future& future, const Course& course);
  /// How many placements all plays have taken.
  std::int64_t effort() const { return effort_; }

 private:
  class Play;

  struct Child {
    std::uint32_t batch = 0;
    bool waits_for_each = false;
  };

  /// What a play changes of a batch.
  struct Progress {
    std::int64_t waiting = 0;
    std::int64_t unfinished = 0;
    /// Batches, and tasks of `after_each` batches, that have not ended.
    std::int64_t awaited_batches = 0;
    std::int64_t awaited_tasks = 0;
    std::int64_t offered = 0;
    double foreseen_at = 0;

    std::int64_t ready() const {
      return awaited_batches > 0 ? 0 : std::max<std::int64_t>(0, waiting - awaited_tasks);
    }
  };

  const Scene& scene_;
  /// By batch. Rank 0 is the most urgent.
  std::vector<std::uint32_t> rank_of_;
  std::vector<std::uint32_t> by_rank_;
  std::vector<std::vector<Child>> children_;
  std::vector<Progress> at_first_;
  /// When it will be ready cannot be foreseen, so no worker is asked for ahead of it.
  std::vector<bool> comes_unannounced_;
  std::int64_t effort_ = 0;
};

}  // namespace limber::policy
