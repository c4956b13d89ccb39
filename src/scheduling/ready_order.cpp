#include "scheduling/ready_order.hpp"

#include <utility>

namespace limber::scheduling {
namespace {

std::optional<Turn> first_turn(const std::set<Turn>& turns) {
  return turns.empty() ? std::nullopt : std::optional(*turns.begin());
}

void replace_turn(std::set<Turn>& turns, std::optional<Turn> from, std::optional<Turn> to) {
  if (from == to) {
    return;
  }
  if (!from) {
    turns.insert(*to);
  } else if (auto node = turns.extract(*from); to) {
    node.value() = *to;
    turns.insert(std::move(node));
  }
}

}  // namespace

ReadyOrder::ReadyOrder(std::vector<std::size_t> kind_of_step)
    : kind_of_step_(std::move(kind_of_step)), turns_(kind_of_step_.size()), kinds_(kind_of_step_.size()) {}

void ReadyOrder::set(StepIndex step, std::optional<Turn> turn) {
  std::set<Turn>& kind = kinds_[kind_of_step_[step]];
  const std::optional<Turn> leader = first_turn(kind);
  replace_turn(kind, std::exchange(turns_[step], turn), turn);
  replace_turn(leaders_, leader, first_turn(kind));
}

}  // namespace limber::scheduling
