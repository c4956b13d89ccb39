// The part of Fleet that compares what providers say with what should exist.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "fleet/fleet.hpp"
#include "fleet/patience.hpp"
#include "model/overloaded.hpp"

namespace limber::fleet {

namespace {

using Phase = Worker::Phase;

/// A listing names every machine, so a large pool is listed less often.
constexpr Duration kListGapForEachWorker = 1ms;

std::string refusal_text(const launch::Refused& refusal, const MachineType& type) {
  switch (refusal.kind) {
    case launch::Refused::Kind::kCeiling:
      return "allows no more workers just now: " + refusal.why;
    case launch::Refused::Kind::kNoCapacity:
      return fmt::format("has no more {}machines just now: {}", type.name.empty() ? "" : type.name + " ",
                         refusal.why);
    case launch::Refused::Kind::kFault:
      break;
  }
  return "gave no worker: " + refusal.why;
}

}  // namespace

void Fleet::on_launched(const event::Launched& launched, Time now, Effects& effects) {
  const auto found = by_id_.find(launched.worker);
  if (found == by_id_.end()) {
    return;
  }
  Worker& worker = *found->second;
  const PoolIndex pool = worker.pool;
  // A listing that was asked for in this same instant may have come first.
  worker.listable_from = now + site_.pools[pool].traits.listing_lag + Duration{1};

  const auto accepted = [&](const launch::Accepted& answer) {
    pools_[pool].gate.on_accepted(worker.type);
    name_machine(worker, answer.provider_id, now, effects);
    if (worker.phase == Phase::kEnded) {
      terminate(worker, now, effects);
      look_soon(pool, now);
    }
  };
  const auto refused = [&](const launch::Refused& answer) { on_refused(worker, answer, now, effects); };
  const auto unknown = [&](const launch::Unknown& /*answer*/) {
    start_meter(worker, now);
    look_soon(pool, now);
  };
  std::visit(Overloaded{accepted, refused, unknown}, launched.result);
}

void Fleet::on_refused(Worker& worker, const launch::Refused& refusal, Time now, Effects& effects) {
  pools_[worker.pool].gate.on_refused(worker.type, refusal, now);
  warn_once(worker.pool, refusal_text(refusal, worker.record.type), effects);
  worker.record.refused = true;
  if (worker.phase != Phase::kEnded) {
    set_phase(worker, Phase::kEnded);
    announce(worker, -1, "the provider refused: " + refusal.why, true, now);
    end(worker, false, "its launch was refused: " + refusal.why, now, effects);
  }
  forget(worker, now, effects);
}

void Fleet::name_machine(Worker& worker, const std::string& provider_id, Time now, Effects& effects) {
  worker.record.provider_id = provider_id;
  if (worker.phase == Phase::kEnded) {
    stop_meter(worker, now);
  } else {
    start_meter(worker, now);
  }
  effects.records.emplace_back(worker.record);
}

void Fleet::on_listed(const event::MachinesListed& listed, Time now, Effects& effects) {
  PoolState& pool = pools_[listed.pool];
  const Time asked_at = std::exchange(pool.listing_since, std::nullopt).value_or(now);
  reconcile_present(listed.pool, listed.inventory, now, effects);
  if (listed.inventory.complete) {
    reconcile_absent(listed.pool, listed.inventory, asked_at, now, effects);
    pool.is_unsurveyed = false;
  }
  std::erase_if(pool.strays, [&](const auto& stray) {
    const bool is_hopeless = now >= stray.second + kTerminationPatience;
    if (is_hopeless) {
      warn_of_survivor(listed.pool, stray.first, effects);
    }
    return is_hopeless;
  });
  review_recovery(now);

  if (pool.held() > 0 || pool.is_unsurveyed) {
    plan_listing(listed.pool, now);
  }
  pool.list_pause = std::min(2 * pool.list_pause, site_.pools[listed.pool].traits.list_every);
}

void Fleet::on_termination_failed(const event::TerminationFailed& failed, Effects& effects) {
  pools_[failed.pool].termination_problem = failed.why;
  for (auto& [id, worker] : workers_) {
    if (worker.pool == failed.pool && worker.may_linger()) {
      restart_meter(worker, effects);
    }
  }
}

void Fleet::look_soon(PoolIndex pool, Time now) {
  pools_[pool].list_pause = site_.pools[pool].traits.list_gap;
  plan_listing(pool, now);
}

void Fleet::plan_listing(PoolIndex pool, Time now) {
  PoolState& state = pools_[pool];
  const int staying = state.active() + state.count(Phase::kDraining);
  state.list_at = std::min(state.list_at, now + std::max(state.list_pause, staying * kListGapForEachWorker));
}

void Fleet::terminate(Worker& worker, Time now, Effects& effects) {
  // Without an id there is nothing to name yet. The launch's answer or a listing will bring one.
  if (worker.record.provider_id.empty() || now < worker.terminate_again_at) {
    return;
  }
  worker.terminate_again_at = now + kTerminateAgainAfter;
  effects.once_durable.emplace_back(effect::Terminate{worker.pool, {worker.record.provider_id}});
}

void Fleet::reconcile_present(PoolIndex pool, const Inventory& inventory, Time now, Effects& effects) {
  std::vector<std::string> strays;
  for (const Machine& machine : inventory.machines) {
    const auto found = by_id_.find(machine.worker);
    Worker* worker = found != by_id_.end() && found->second->pool == pool ? found->second : nullptr;
    if (worker != nullptr && worker->record.provider_id.empty()) {
      name_machine(*worker, machine.provider_id, now, effects);
    }
    if (worker == nullptr || worker->record.provider_id != machine.provider_id) {
      // A journal that lost its last records must not hand this machine's name to a new worker.
      last_id_ = std::max(last_id_, number(machine.worker));
      pools_[pool].strays.emplace(machine.provider_id, now);
      strays.push_back(machine.provider_id);
      continue;
    }
    // Once seen, a machine that is missing from a listing is gone, however new it is.
    if (worker->listable_from != kNever) {
      worker->listable_from = std::min(worker->listable_from, now);
    }
    if (worker->phase == Phase::kEnded) {
      terminate(*worker, now, effects);
    } else if (worker->phase == Phase::kBooting) {
      note_queueing(*worker, machine.is_queued, now);
    }
  }
  if (!strays.empty()) {
    effects.at_once.emplace_back(effect::Terminate{pool, std::move(strays)});
  }
}

void Fleet::reconcile_absent(PoolIndex pool, const Inventory& inventory, Time asked_at, Time now,
                             Effects& effects) {
  std::unordered_set<std::string_view> present(inventory.machines.size());
  for (const Machine& machine : inventory.machines) {
    present.insert(machine.provider_id);
  }
  std::erase_if(pools_[pool].strays, [&](const auto& stray) { return !present.contains(stray.first); });

  // A connection outranks a listing, and a listing cannot speak of a launch that it may have preceded.
  std::vector<WorkerId> gone;
  bool lacks_connected = false;
  for (const auto& [id, worker] : workers_) {
    if (worker.pool != pool || asked_at < worker.listable_from ||
        present.contains(worker.record.provider_id)) {
      continue;
    }
    if (worker.link) {
      lacks_connected = true;
    } else {
      gone.push_back(id);
    }
  }
  // A status command that prints nothing while workers are heard has failed, whatever it claims.
  if (lacks_connected && inventory.machines.empty()) {
    std::erase_if(gone, [&](WorkerId id) { return worker(id).phase != Phase::kEnded; });
  }
  for (const WorkerId id : gone) {
    Worker& worker = workers_.at(id);
    worker.terminate_again_at = kNever;
    if (worker.phase == Phase::kBooting && !worker.is_inherited) {
      fail_launch(pool, "it ended before it called", now, effects);
    }
    if (worker.phase != Phase::kEnded) {
      lose(worker, "it is gone from its provider's list", now, effects);
    }
    forget(worker, now, effects);
  }
}

void Fleet::warn_of_survivor(PoolIndex pool, const std::string& provider_id, Effects& effects) const {
  const std::string& problem = pools_[pool].termination_problem;
  effects.notices.emplace_back(notice::Warning{
      fmt::format("machine {} of pool {} may still be running: {}", provider_id, site_.pools[pool].name,
                  problem.empty() ? "it was terminated, but no listing confirms that" : problem)});
}

}  // namespace limber::fleet
