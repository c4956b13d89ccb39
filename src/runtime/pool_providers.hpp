#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/effects.hpp"
#include "providers/provider.hpp"

namespace limber::runtime {

/// Carries out the effects that call a pool's provider.
class PoolProviders {
 public:
  /// `post` gets the answers, on any thread.
  explicit PoolProviders(std::function<void(Event)> post) : post_(std::move(post)) {}

  Result<> open(const Site& site, const providers::Context& context);

  void perform(const effect::Launch& launch);
  void perform(const effect::ListMachines& list);
  void perform(const effect::Terminate& terminate);

 private:
  std::function<void(Event)> post_;
  std::vector<std::unique_ptr<providers::Provider>> providers_;
};

/// Workers of a pool that has left the site file must still be found, and ended.
void add_retired_pools(Site& site, const std::vector<WorkerRecord>& workers);

void allow_a_descriptor_for_each_worker(const Site& site);

}  // namespace limber::runtime
