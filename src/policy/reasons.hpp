#pragma once

#include <string>

#include "policy/planner.hpp"

// What `auto` tells the user.
namespace limber::policy {

/// The step that new workers of the kind are mostly for.
const Work::Step& first_step_on(const Scene& scene, const Trial& trial, std::uint32_t kind);

/// `committed` is the trial with its opening.
std::string why_launched(const Scene& scene, Planner& planner, const Trial& trial, const Trial& committed,
                         const Work::Step& step);
std::string why_released(const Scene& scene, const Trial& trial, const Scene::Crew& crew, bool is_surplus);

/// Rounded, as befits an estimate.
std::string seconds_text(double seconds);
/// `about 5m after the deadline`
std::string lateness_text(const Scene& scene, const Trial& trial);

}  // namespace limber::policy
