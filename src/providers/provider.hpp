#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/machines.hpp"
#include "model/problem.hpp"
#include "model/site.hpp"

namespace limber::providers {

/// What every provider is told of its coordinator.
struct Context {
  std::filesystem::path worker_program;
  /// With which workers join. No two coordinators have the same path, so it also tags their machines.
  std::filesystem::path ticket;
  std::filesystem::path worker_log;
};

/// Starts, lists and ends the machines of one pool, and decides nothing. Each call is answered exactly once,
/// from within the call or later from any thread.
class Provider {
 public:
  virtual ~Provider() = default;

  /// The machine carries the coordinator's, the pool's and the worker's tags from its creation.
  virtual void launch(WorkerId worker, const MachineType& type, std::function<void(LaunchResult)> answer) = 0;
  /// All that carries this coordinator's and this pool's tags, also from before a restart.
  virtual void list(std::function<void(Inventory)> answer) = 0;
  /// May be repeated, and may name machines that are gone.
  virtual void terminate(const std::vector<std::string>& provider_ids,
                         std::function<void(Result<>)> answer) = 0;
};

Result<std::unique_ptr<Provider>> make_provider(const Pool& pool, const Context& context);

}  // namespace limber::providers
