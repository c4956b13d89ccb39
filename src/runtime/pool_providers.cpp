#include "runtime/pool_providers.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace limber::runtime {

Result<> PoolProviders::open(const Site& site, const providers::Context& context) {
  for (const Pool& pool : site.pools) {
    auto provider = providers::make_provider(pool, context);
    LIMBER_TRY(provider);
    providers_.push_back(*std::move(provider));
  }
  return {};
}

void PoolProviders::perform(const effect::Launch& launch) {
  providers_[launch.pool]->launch(launch.worker, launch.type,
                                  [this, worker = launch.worker](LaunchResult result) {
                                    post_(event::Launched{worker, std::move(result)});
                                  });
}

void PoolProviders::perform(const effect::ListMachines& list) {
  providers_[list.pool]->list([this, pool = list.pool](Inventory inventory) {
    post_(event::MachinesListed{pool, std::move(inventory)});
  });
}

void PoolProviders::perform(const effect::Terminate& terminate) {
  providers_[terminate.pool]->terminate(terminate.provider_ids,
                                        [this, pool = terminate.pool](const Result<>& done) {
                                          if (!done) {
                                            post_(event::TerminationFailed{pool, done.error().cause});
                                          }
                                        });
}

void add_retired_pools(Site& site, const std::vector<WorkerRecord>& workers) {
  for (const WorkerRecord& worker : workers) {
    if (!worker.gone && !worker.provider.empty() &&
        std::ranges::count(site.pools, worker.pool, &Pool::name) == 0) {
      site.pools.push_back(
          {.name = worker.pool, .provider = worker.provider, .types = {worker.type}, .max = 0});
    }
  }
}

void allow_a_descriptor_for_each_worker(const Site& site) {
  constexpr rlim_t kForAllElse = 768;
  rlim_t wanted = kForAllElse;
  for (const Pool& pool : site.pools) {
    wanted += pool.max;
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace limber::runtime
