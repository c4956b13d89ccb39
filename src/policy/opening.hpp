#pragma once

#include "policy/planner.hpp"

namespace limber::policy {

/// The trial's futures cannot be told apart yet, so what is done now must do for all of them. This tries what
/// each would do, and also asking for less until there is news.
Trial with_best_opening(Planner& planner, const Trial& trial);

}  // namespace limber::policy
