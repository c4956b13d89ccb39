#pragma once

#include <cstdint>
#include <vector>

#include "policy/look_ahead.hpp"

namespace limber::policy {

/// When to look ahead again. Each piece of news deserves it, but the effort is held in proportion to the job.
class Pacing {
 public:
  /// No later than now if it is due.
  Time due(const Outlook& outlook, const Plan& plan) const;
  Depth depth(const Outlook& outlook, const Plan& plan, std::size_t seen_steps) const;

  void on_started(const Outlook& outlook, std::size_t seen_steps);
  void on_ended(const Outlook& outlook, const Plan& plan);

 private:
  struct PoolState {
    int most = 0;
    bool is_failing = false;
    std::vector<bool> offers;

    bool operator==(const PoolState&) const = default;
  };

  struct Mark {
    Time at;
    std::int64_t tasks_left = 0;
  };

  static std::vector<PoolState> states_of(const Outlook& outlook);

  /// In placements of imagined tasks.
  std::int64_t credit_ = 4'000'000;
  Time first_;
  Mark last_;
  Mark last_nearby_;
  Mark last_of_all_;
  std::vector<PoolState> pools_;
  std::size_t workers_ = 0;
  std::size_t runnable_steps_ = 0;
  std::size_t seen_steps_ = 0;
};

}  // namespace limber::policy
