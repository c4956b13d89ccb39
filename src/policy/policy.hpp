#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/priorities.hpp"
#include "model/problem.hpp"
#include "model/search.hpp"
#include "policy/outlook.hpp"

namespace limber::policy {

struct Launch {
  PoolIndex pool = 0;
  /// A place in Pool::types.
  std::size_t type = 0;
  JobId job{};
  std::string why;
};

struct Release {
  WorkerId worker{};
  std::string why;
  /// Another type is to take its place, so the pool's `min` does not hold it.
  bool is_swap = false;
};

struct Proposal {
  /// One for each worker.
  std::vector<Launch> launches;
  std::vector<Release> releases;
  /// When the answer may differ although nothing has happened.
  Time review_at = kNever;
  /// Busy workers that are to get no new task until the next proposal, so that they may empty.
  std::vector<WorkerId> resting;
  /// Only for jobs whose order changes.
  std::vector<Priorities> priorities;
  /// For the user and for `limber why`, each said once.
  std::vector<std::string> warnings;
  /// To be run; then the policy is told, and asked again at once.
  std::shared_ptr<Search> search;
};

/// How a policy foresees that the work will end.
struct Prospect {
  Time ends;
  /// The whole bill.
  Money cost;
};

/// Proposes how many workers there are. The arbiter has the last word.
class Policy {
 public:
  virtual ~Policy() = default;

  /// As `--policy` takes it.
  virtual std::string name() const = 0;
  /// The size that it aims at whatever the work, or 0.
  virtual int workers_wanted() const { return 0; }
  virtual Proposal propose(const Outlook& outlook) = 0;
  virtual void on_search_ended() {}
  virtual std::optional<Prospect> prospect() const { return std::nullopt; }
};

std::unique_ptr<Policy> default_policy();

/// From the value of `--policy`.
Result<std::unique_ptr<Policy>> make_policy(std::string_view text);

}  // namespace limber::policy
