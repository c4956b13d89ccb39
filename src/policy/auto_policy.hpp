#pragma once

#include <memory>
#include <optional>

#include "policy/look_ahead.hpp"
#include "policy/pacing.hpp"
#include "policy/work_reader.hpp"

namespace limber::policy {

/// Follows the plan of the latest look-ahead, and asks for another when there is news. Workers at hand need
/// no plan: they are used whenever a task waits.
class AutoPolicy : public Policy {
 public:
  std::string name() const override { return "auto"; }
  Proposal propose(const Outlook& outlook) override;
  void on_search_ended() override { has_search_ended_ = true; }
  std::optional<Prospect> prospect() const override { return plan_ ? plan_->prospect : std::nullopt; }

 private:
  void note_goal(const Outlook& outlook);
  void adopt(const Outlook& outlook, Proposal& proposal);
  void order(const Outlook& outlook, Plan& plan, Proposal& proposal) const;
  std::shared_ptr<LookAhead> look_ahead(const Outlook& outlook);

  WorkReader reader_;
  Pacing pacing_;
  std::shared_ptr<LookAhead> search_;
  bool has_search_ended_ = false;
  /// The goal changed while it ran.
  bool is_search_outdated_ = false;
  std::optional<Plan> plan_;

  Goal goal_;
  /// When the deadline was set, or else the start.
  std::optional<Time> since_;
  std::optional<Trouble::Kind> gravest_told_;
  /// By all pools together.
  int workers_allowed_ = 0;
  /// Under `prefer: cost`: the size of the first plan that rested on no guess.
  std::optional<int> most_workers_;
};

}  // namespace limber::policy
