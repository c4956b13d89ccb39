#pragma once

#include <memory>

#include "store/state_folder.hpp"
#include "wire/link.hpp"

namespace limber::runtime {

/// Listens, and writes the tickets with which workers and other commands come in. Keeps the workers' secret
/// and, if it can, the port of an earlier coordinator, so that its workers can return.
Result<std::unique_ptr<wire::Listener>> open_doorway(wire::EventLoop& loop, const store::JobFolder& folder,
                                                     const Reach& reach, wire::Listener::OnLink on_link);

}  // namespace limber::runtime
