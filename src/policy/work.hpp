#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "estimate/belief.hpp"
#include "model/ids.hpp"
#include "model/units.hpp"

namespace limber::policy {

/// A copy of what is left to do, small enough to be played through many times. Times are seconds at speed 1.
struct Work {
  /// Up to this many tasks are told apart; more are taken in batches.
  static constexpr std::int64_t kMostSingles = 3'000;

  struct Step {
    JobId job{};
    StepIndex index = 0;
    std::string name;
    Resources needs;
    std::vector<PoolIndex> pools;
    std::optional<std::int64_t> max_parallel;
    /// Nothing while it is unseen: no estimate, no history and no finished task.
    std::optional<estimate::Belief> belief;
    /// Not while its items cannot be read yet, unless an earlier run had some. Its count is then a guess.
    bool is_counted = true;
    /// Of its items, finished ones too; 0 until they are listed.
    std::size_t size = 0;
    /// Of its running tasks.
    double oldest_age = 0;
  };

  /// Tasks of one step that wait for the same things.
  struct Batch {
    std::uint32_t step = 0;
    /// Those that have not started.
    std::int64_t waiting = 0;
    /// If it is one task.
    std::optional<Position> position;
    double weight = 1;
    double input_size = 0;
    /// How long the task ran before it was cut off.
    double at_least = 0;
    /// The longest chain of finished tasks that led to it.
    double head = 0;
    /// Earlier batches: those that must end first, and those of which each task holds back one of these.
    std::vector<std::uint32_t> after;
    std::vector<std::uint32_t> after_each;
  };

  struct Running {
    std::uint32_t batch = 0;
    WorkerId worker{};
    double age = 0;
    double weight = 1;
  };

  std::vector<Step> steps;
  /// Parents first.
  std::vector<Batch> batches;
  std::vector<Running> running;
  std::optional<std::int64_t> max_parallel;
  /// The logarithms of the usual lengths of the steps that have been seen, ended ones too.
  std::vector<double> seen_levels;
  /// The size of the widest step of which a task has run.
  std::size_t widest_run = 0;
  /// Tasks are still to arrive, of which nothing may be known.
  bool expects_more = false;

  bool has_unseen_step() const {
    return std::ranges::any_of(steps, [](const Step& step) { return !step.belief; });
  }
  /// Nothing of it is a guess.
  bool is_known() const {
    return !expects_more && !has_unseen_step() && std::ranges::all_of(steps, &Step::is_counted);
  }
};

}  // namespace limber::policy
