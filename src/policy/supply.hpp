#pragma once

#include <optional>
#include <vector>

#include "policy/policy.hpp"

namespace limber::policy {

/// The type on offer that runs `tasks` of the demand for the least money each; nothing if none holds one.
std::optional<std::size_t> best_type(const PoolView& pool, const Demand& demand, std::int64_t tasks);

/// Whether any worker, busy or not, could run the demand.
bool is_served(const Outlook& outlook, const Demand& demand);

/// Where work fits no worker that there is, and its pools are full of smaller ones, gives up one that is
/// idle.
void make_room(const Outlook& outlook, Proposal& proposal);

/// When the first worker that will expire needs a successor to be asked for.
Time next_succession(const Outlook& outlook);

/// Packs demand into the workers that there are, and then into imagined ones, which it proposes.
class Supply {
 public:
  Supply(const Outlook& outlook, Proposal& proposal);

  /// Takes free room on ready, booting and imagined workers. Returns how many more of the demand's tasks
  /// could run at once.
  std::int64_t pack(const Demand& demand);
  /// Proposes workers for up to `tasks` of the demand. Returns how many slots they bring.
  std::int64_t launch(const Demand& demand, PoolIndex pool, std::int64_t tasks, const std::string& why);

  /// By place in Outlook::workers.
  bool is_used(std::size_t worker) const { return bins_[worker].is_used; }
  bool has_room(PoolIndex pool) const { return pool < room_.size() && room_[pool] > 0; }

 private:
  struct Bin {
    WorkerView worker;
    bool is_used = false;
  };

  std::int64_t fill(Bin& bin, const Demand& demand, std::int64_t tasks);

  const Outlook& outlook_;
  Proposal& proposal_;
  std::vector<Bin> bins_;
  std::vector<int> room_;
  std::map<JobId, std::int64_t> job_room_;
};

}  // namespace limber::policy
