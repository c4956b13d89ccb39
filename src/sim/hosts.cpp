#include "sim/hosts.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include "model/overloaded.hpp"

namespace limber::sim {
namespace {

constexpr Duration kTimeToObeyTerminate = 500ms;
constexpr Duration kTimeToObeyKill = 1ms;
constexpr Duration kTimeToFillMemory = 200ms;
constexpr Duration kCentury = 100 * 365 * 24h;

}  // namespace

Hosts::Hosts(Agenda& agenda, Network& network, const Site& site, const Delays& delays,
             const Witnesses& witnesses, WorkOf work_of)
    : agenda_(agenda),
      network_(network),
      site_(site),
      delays_(delays),
      witnesses_(witnesses),
      work_of_(std::move(work_of)) {}

HostId Hosts::start(const effect::Launch& launch, Duration delay) {
  const Pool& pool = site_.pools[launch.pool];
  pilot::Settings settings{.identity = {.worker = launch.worker},
                           .lease = pool.lease,
                           .boot_delay = delay,
                           .walltime = pool.walltime};
  if (pool.traits.is_never_silent) {
    settings.longest_heartbeat_interval = kCentury;
  }
  const HostId id =
      add({.worker = launch.worker, .pool = launch.pool, .type = launch.type, .billing = pool.billing},
          std::move(settings));
  up_.resize(std::max(up_.size(), launch.pool + 1));
  up_[launch.pool].insert(id);
  if (pool.walltime) {
    agenda_.after(delay + *pool.walltime, [this, id] { power_off(id); });
  }
  return id;
}

HostId Hosts::start_by_hand(Resources size) {
  return add({.type = {.size = size}}, {});
}

void Hosts::power_off(HostId id) {
  Life& life = lives_[id];
  if (life.ended) {
    return;
  }
  life.ended = agenda_.now();
  if (life.pool) {
    up_[*life.pool].erase(id);
  }
  Host& host = hosts_[id];
  host.pilot.reset();
  while (!host.running.empty()) {
    end_process(id, Ending::kSignalled, [](const Process& /*any*/) { return true; });
  }
  network_.unplug(id);
}

void Hosts::reclaim(HostId id, Duration notice) {
  if (notice > Duration{}) {
    tell(id, pilot::Reclaimed{notice});
  }
  agenda_.after(notice, [this, id] { power_off(id); });
}

void Hosts::tell(HostId id, const pilot::Event& event) {
  Host& host = hosts_[id];
  if (!host.pilot) {
    return;
  }
  if (const auto* welcome = std::get_if<order::Welcome>(std::get_if<Order>(&event))) {
    lives_[id].worker = welcome->worker;
  }
  pilot::Effects effects = host.pilot->handle(agenda_.now(), event);
  for (pilot::Effect& effect : effects.actions) {
    act(id, effect);
  }
  if (effects.wake_at < host.wake_at) {
    host.wake_at = effects.wake_at;
    agenda_.at(effects.wake_at, [this, id] {
      if (agenda_.now() >= hosts_[id].wake_at) {
        hosts_[id].wake_at = kNever;
        tell(id, pilot::Tick{});
      }
    });
  }
}

const std::set<HostId>& Hosts::up_in(PoolIndex pool) const {
  static const std::set<HostId> kNone;
  return pool < up_.size() ? up_[pool] : kNone;
}

HostId Hosts::add(Life life, pilot::Settings settings) {
  const auto id = static_cast<HostId>(hosts_.size());
  life.requested = agenda_.now();
  life.starts = life.requested + settings.boot_delay;
  settings.identity.instance = std::to_string(id);
  settings.identity.host = "node";
  settings.identity.size = life.type.size;
  settings.gather_time = delays_.gather;
  Host& host = hosts_.emplace_back();
  host.bandwidth = life.pool ? site_.pools[*life.pool].behaviour.bandwidth : std::nullopt;
  host.speed_thousandths = life.type.speed_thousandths;
  host.pilot.emplace(std::move(settings), agenda_.now());
  lives_.push_back(std::move(life));
  network_.add_host();
  agenda_.after({}, [this, id] { tell(id, pilot::Tick{}); });
  return id;
}

void Hosts::act(HostId id, pilot::Effect& effect) {
  const auto signal = [&](const pilot::Signal& order) {
    const bool is_kill = order.kind == pilot::Signal::Kind::kKill;
    if (!is_kill) {
      for (Witness* witness : witnesses_) {
        witness->on_signal(order.attempt);
      }
    }
    agenda_.after(is_kill ? kTimeToObeyKill : kTimeToObeyTerminate, [this, id, order] {
      end_process(id, Ending::kSignalled,
                  [&](const Process& one) { return one.attempt.id == order.attempt; });
    });
  };
  std::visit(
      Overloaded{signal, [&](Report& report) { network_.send(id, std::move(report)); },
                 [&](const pilot::Dial& /*dial*/) { network_.dial(id); },
                 [&](const pilot::HangUp& /*hang_up*/) { network_.hang_up(id); },
                 [&](const pilot::Spawn& order) { spawn(id, order); }, [](const pilot::Forget& /*forget*/) {},
                 [&](const pilot::Exit& /*exit*/) { power_off(id); }},
      effect);
}

void Hosts::spawn(HostId id, const pilot::Spawn& spawn) {
  for (Witness* witness : witnesses_) {
    witness->on_start(id, spawn);
  }
  const Work work = work_of_(spawn);
  Host& host = hosts_[id];
  const std::uint32_t nth = ++host.processes_started;
  host.running.push_back({spawn.task.attempt, agenda_.now(), work.memory, work.exit_status, nth});
  ++processes_;
  agenda_.after(time_for(host, work), [this, id, nth] {
    end_process(id, Ending::kExited, [&](const Process& one) { return one.number == nth; });
  });
  if (work.memory > 0) {
    agenda_.after(kTimeToFillMemory, [this, id] { sample_memory(id); });
  }
}

Duration Hosts::time_for(const Host& host, const Work& work) {
  const auto bandwidth = host.bandwidth;
  const __int128 transfer =
      bandwidth ? __int128{work.transferred} * Duration{1s}.count() / std::max<Bytes>(*bandwidth, 1) : 0;
  return MachineType{.speed_thousandths = host.speed_thousandths}.time_for(work.length) +
         Duration{static_cast<std::int64_t>(std::min<__int128>(transfer, kCentury.count()))};
}

void Hosts::sample_memory(HostId id) {
  pilot::MemorySampled sample;
  for (const Process& process : hosts_[id].running) {
    sample.in_use.emplace_back(process.attempt.id, process.memory);
  }
  tell(id, sample);
}

template <typename Matches>
void Hosts::end_process(HostId id, Ending ending, Matches matches) {
  std::vector<Process>& running = hosts_[id].running;
  const auto found = std::ranges::find_if(running, matches);
  if (found == running.end()) {
    return;
  }
  const Process process = *found;
  running.erase(found);
  --processes_;
  const Outcome outcome{.ending = ending,
                        .code = ending == Ending::kSignalled ? SIGKILL : process.exit_status,
                        .usage = {.wall = agenda_.now() - process.started, .peak_memory = process.memory}};
  for (Witness* witness : witnesses_) {
    witness->on_end(id, process.attempt, outcome);
  }
  tell(id, pilot::ProcessEnded{process.attempt.id, outcome});
}

}  // namespace limber::sim
