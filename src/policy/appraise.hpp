#pragma once

#include "model/appraisal.hpp"
#include "policy/outlook.hpp"

namespace limber::policy {

/// What `auto` would make of the outlook, and the other sizes that it could choose.
Appraisal appraise(const Outlook& outlook);

}  // namespace limber::policy
