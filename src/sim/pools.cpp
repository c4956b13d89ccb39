#include "sim/pools.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"

namespace limber::sim {
namespace {

constexpr Duration kOutOfReach = 1000h;

}  // namespace

Pools::Pools(Agenda& agenda, Hosts& hosts, const Site& site, const Faults& faults, std::uint64_t seed)
    : agenda_(agenda),
      hosts_(hosts),
      site_(site),
      faults_(faults),
      seed_(seed),
      random_(seed, Random::Stream::kProvider) {}

LaunchResult Pools::launch(const effect::Launch& launch) {
  using Launches = Faults::Launches;
  const Launches fate = random_.happens(faults_.faulty_launches) ? faults_.launches : Launches::kWork;
  const launch::Unknown no_answer{"timed out"};
  if (fate == Launches::kAreRefused) {
    return faults_.refusal;
  }
  if (fate == Launches::kAreLost) {
    return no_answer;
  }
  if (const auto refused = refusal(launch)) {
    return *refused;
  }
  const HostId host = start_machine(launch);
  if (fate == Launches::kAreNotAnswered) {
    return no_answer;
  }
  if (fate == Launches::kNeverCall || fate == Launches::kVanish) {
    hosts_.freeze(host);
  }
  if (fate == Launches::kVanish) {
    agenda_.at(hosts_.lives()[host].starts, [this, host] { hosts_.power_off(host); });
  }
  if (fate == Launches::kCannotReach) {
    hosts_.cut(host, kOutOfReach);
  }
  return launch::Accepted{std::to_string(host)};
}

Inventory Pools::list(PoolIndex pool) {
  if (faults_.listings_are_empty) {
    return {};
  }
  Time& shown = states_[pool].shown;
  shown = std::max(shown, agenda_.now() - faults_.listing_age);
  const std::vector<Life>& lives = hosts_.lives();
  Inventory inventory;
  const auto show = [&](HostId host) {
    inventory.machines.push_back({lives[host].worker, std::to_string(host), shown < queued_until_[host]});
  };
  if (shown == agenda_.now()) {
    std::ranges::for_each(hosts_.up_in(pool), show);
  } else {
    for (HostId host = 0; host < lives.size(); ++host) {
      const Life& life = lives[host];
      if (life.pool == pool && life.requested <= shown && life.ended.value_or(kNever) > shown) {
        show(host);
      }
    }
  }
  if (random_.happens(faults_.failed_listings)) {
    inventory.complete = false;
    inventory.machines.resize(
        faults_.failed_listings == kAlways ? 0 : random_.between(0, std::ssize(inventory.machines)));
  }
  return inventory;
}

bool Pools::terminate(const effect::Terminate& order) {
  if (random_.happens(faults_.refused_terminations)) {
    return false;
  }
  for (const std::string& id : order.provider_ids) {
    hosts_.power_off(static_cast<HostId>(std::stoul(id)));
  }
  return true;
}

std::optional<launch::Refused> Pools::refusal(const effect::Launch& launch) const {
  using Kind = launch::Refused::Kind;
  const PoolBehaviour& behaviour = site_.pools[launch.pool].behaviour;
  const std::set<HostId>& up = hosts_.up_in(launch.pool);
  const auto count = [&](const auto& is_counted) {
    return std::ranges::count_if(up, [&](HostId host) { return is_counted(hosts_.lives()[host]); });
  };
  if (behaviour.capacity && std::ssize(up) >= *behaviour.capacity) {
    return launch::Refused{fmt::format("its capacity is {}", count_text(*behaviour.capacity, "machine")),
                           Kind::kNoCapacity};
  }
  if (const auto most = behaviour.type_capacity.find(launch.type.name);
      most != behaviour.type_capacity.end() &&
      count([&](const Life& life) { return life.type.name == launch.type.name; }) >= most->second) {
    return launch::Refused{
        fmt::format("its capacity of type {} is {}", launch.type.name, count_text(most->second, "machine")),
        Kind::kNoCapacity};
  }
  if (faults_.most_queued &&
      count([&](const Life& life) { return life.starts > agenda_.now(); }) >= *faults_.most_queued) {
    return launch::Refused{fmt::format("at most {} may be queued", *faults_.most_queued), Kind::kCeiling};
  }
  return std::nullopt;
}

// A pool's nth machine has the same luck under every policy.
HostId Pools::start_machine(const effect::Launch& launch) {
  const Pool& pool = site_.pools[launch.pool];
  const PoolBehaviour& behaviour = pool.behaviour;
  const std::int64_t nth = states_[launch.pool].machines_started++;
  Random luck(seed_, Random::Stream::kMachine, {launch.pool, static_cast<std::uint64_t>(nth)});
  const Duration boot = pool.boot + luck.between(-behaviour.boot_spread, behaviour.boot_spread);
  const Duration wait = luck.exponential(behaviour.queue_wait);
  const bool is_warm = pool.traits.starts_warm && nth < pool.initial;
  const Duration delay = is_warm ? Duration{} : wait + std::max(boot, Duration{});
  const HostId host = hosts_.start(launch, delay);
  queued_until_.resize(host + 1);
  queued_until_[host] = agenda_.now() + std::min(wait, delay);
  if (behaviour.reclaim_after) {
    const Duration life = luck.exponential(*behaviour.reclaim_after);
    const Duration notice = std::min(behaviour.reclaim_notice, life);
    agenda_.after(delay + life - notice, [this, host, notice] { hosts_.reclaim(host, notice); });
  }
  return host;
}

}  // namespace limber::sim
