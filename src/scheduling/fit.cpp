#include "scheduling/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "model/quantities.hpp"

namespace limber::scheduling {
namespace {

bool names(const Step& step, std::string_view pool) {
  return std::ranges::find(step.pools, pool) != step.pools.end();
}

bool allows(const Step& step, std::string_view pool) {
  return step.pools.empty() || names(step, pool);
}

std::int64_t cheapest_cpu(const Pool& pool) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const MachineType& type : pool.types) {
    least = std::min(least, type.hourly_price.millionths / type.size.cpus);
  }
  return least;
}

Result<> check_pool_names(const Step& step, const Site& site) {
  std::vector<std::string> known;
  known.reserve(site.pools.size() + 1);
  for (const Pool& pool : site.pools) {
    known.push_back(pool.name);
  }
  known.emplace_back(kManualPool);
  for (const std::string& name : step.pools) {
    if (std::ranges::find(known, name) == known.end()) {
      const std::string near = suggestion(name, known);
      return fail(step.problem_at(
          "pools",
          fmt::format(R"(step "{}" names the pool "{}", which the site lacks)", step.name, printable(name)),
          near.empty() ? fmt::format("the pools are {}", fmt::join(known, ", ")) : near));
    }
  }
  return {};
}

Result<> check_size(const Step& step, const Site& site) {
  int most_cpus = 0;
  Bytes most_memory = 0;
  for (const Pool& pool : site.pools) {
    if (!allows(step, pool.name)) {
      continue;
    }
    for (const MachineType& type : pool.types) {
      most_cpus = std::max(most_cpus, type.size.cpus);
      if (type.size.cpus >= step.needs.cpus) {
        most_memory = std::max(most_memory, type.size.memory);
      }
    }
  }
  if (step.needs.cpus > most_cpus) {
    return fail(
        step.problem_at("cpus",
                        fmt::format(R"(step "{}" fits no worker: it needs {} cpus, and the largest has {})",
                                    step.name, step.needs.cpus, most_cpus),
                        "ask for fewer, or give workers more: `cpus` in the site file, or -j without one"));
  }
  if (step.needs.memory > most_memory) {
    return fail(step.problem_at(
        "memory",
        fmt::format(
            R"(step "{}" fits no worker: it needs {} of memory, and the largest with its cpus has {})",
            step.name, size_text(step.needs.memory), size_text(most_memory)),
        "ask for less, or raise `memory` in the site file"));
  }
  return {};
}

}  // namespace

std::vector<PoolIndex> pools_for(const Step& step, const Site& site) {
  std::vector<PoolIndex> allowed;
  for (PoolIndex pool = 0; pool < site.pools.size(); ++pool) {
    if (allows(step, site.pools[pool].name)) {
      allowed.push_back(pool);
    }
  }
  std::ranges::stable_sort(allowed, {}, [&](PoolIndex pool) { return cheapest_cpu(site.pools[pool]); });
  if (allows(step, kManualPool)) {
    allowed.insert(allowed.begin(), site.pools.size());
  }
  return allowed;
}

Bytes most_memory_for(const Step& step, const Site& site) {
  Bytes most = 0;
  for (const Pool& pool : site.pools) {
    for (const MachineType& type : pool.types) {
      if (pool.max > 0 && allows(step, pool.name) && type.size.holds(step.needs)) {
        most = std::max(most, type.size.memory);
      }
    }
  }
  return most;
}

std::vector<PoolWalltime> walltimes_for(const Step& step, const Site& site) {
  const auto holds_task = [&step](const MachineType& type) { return type.size.holds(step.needs); };
  std::vector<PoolWalltime> walltimes;
  for (PoolIndex index = 0; index < site.pools.size(); ++index) {
    const Pool& pool = site.pools[index];
    if (pool.max > 0 && allows(step, pool.name) && std::ranges::any_of(pool.types, holds_task)) {
      walltimes.push_back({index, pool.walltime.value_or(Duration::max())});
    }
  }
  return walltimes;
}

Result<> check_fit(const Job& job, const Site& site) {
  for (const Step& step : job.steps) {
    LIMBER_TRY(check_pool_names(step, site));
    // Nobody knows how large the workers that are started by hand will be.
    if (!names(step, kManualPool)) {
      LIMBER_TRY(check_size(step, site));
    }
  }
  return {};
}

}  // namespace limber::scheduling
