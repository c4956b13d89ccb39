#pragma once

#include "policy/outlook.hpp"

namespace limber::engine {

/// Under `max_parallel`, a waiting task is no demand until a running one ends, which is too late to boot a
/// successor. So a slot that will be lost within a boot time, by its worker's end, is shown as room for one
/// more task. Returns when the next slot is that near to being lost.
Time show_room_for_successors(policy::Outlook& outlook);

}  // namespace limber::engine
