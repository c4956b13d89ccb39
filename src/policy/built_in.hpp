#pragma once

#include "policy/policy.hpp"

namespace limber::policy {

/// One slot for each runnable task; a worker goes when it has been idle for a while.
class QueuePolicy : public Policy {
 public:
  static constexpr Duration kDefaultIdle = 120s;

  QueuePolicy(std::string name, Duration idle) : name_(std::move(name)), idle_(idle) {}

  std::string name() const override { return name_; }
  Proposal propose(const Outlook& outlook) override;

 private:
  std::string name_;
  Duration idle_;
};

/// The same number of workers from start to end.
class FixedPolicy : public Policy {
 public:
  explicit FixedPolicy(int workers) : workers_(workers) {}

  std::string name() const override { return "fixed:" + std::to_string(workers_); }
  int workers_wanted() const override { return workers_; }
  Proposal propose(const Outlook& outlook) override;

 private:
  int workers_;
};

}  // namespace limber::policy
