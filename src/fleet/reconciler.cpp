// The part of Fleet that compares what providers say with what should exist.

#include <fmt/format.h>

#include <algorithm>

#include "fleet/fleet.hpp"
#include "fleet/patience.hpp"
#include "model/overloaded.hpp"

namespace limber::fleet {

namespace {
using Phase = Worker::Phase;
}

void Fleet::on_launched(const event::Launched& launched, Time now, Effects& effects) {
  const auto found = workers_.find(launched.worker);
  if (found == workers_.end()) {
    return;
  }
  Worker& worker = found->second;
  const PoolIndex pool = worker.pool;
  worker.listable_from = now + site_.pools[pool].traits.listing_lag;

  const auto accepted = [&](const launch::Accepted& answer) {
    worker.record.provider_id = answer.provider_id;
    effects.records.emplace_back(worker.record);
    if (worker.phase == Phase::kEnded) {
      terminate(worker, now, effects);
      look_soon(pool, now);
    }
  };
  const auto refused = [&](const launch::Refused& answer) {
    fail_launch(pool, answer.why, now, effects);
    if (worker.phase != Phase::kEnded) {
      worker.record.refused = true;
      end(worker, false, "its launch was refused: " + answer.why, now, effects);
    }
    forget(launched.worker, effects);
  };
  const auto unknown = [&](const launch::Unknown& /*answer*/) { look_soon(pool, now); };
  std::visit(Overloaded{accepted, refused, unknown}, launched.result);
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
    pool.list_at = std::min(pool.list_at, now + pool.list_pause);
  }
  pool.list_pause = std::min(2 * pool.list_pause, site_.pools[listed.pool].traits.list_every);
}

void Fleet::on_termination_failed(const event::TerminationFailed& failed) {
  pools_[failed.pool].termination_problem = failed.why;
}

void Fleet::look_soon(PoolIndex pool, Time now) {
  PoolState& state = pools_[pool];
  state.list_pause = site_.pools[pool].traits.list_gap;
  state.list_at = std::min(state.list_at, now + state.list_pause);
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
    const auto found = workers_.find(machine.worker);
    Worker* worker = found != workers_.end() && found->second.pool == pool ? &found->second : nullptr;
    if (worker != nullptr && worker->record.provider_id.empty()) {
      worker->record.provider_id = machine.provider_id;
      effects.records.emplace_back(worker->record);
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
    }
  }
  if (!strays.empty()) {
    effects.at_once.emplace_back(effect::Terminate{pool, std::move(strays)});
  }
}

void Fleet::reconcile_absent(PoolIndex pool, const Inventory& inventory, Time asked_at, Time now,
                             Effects& effects) {
  std::set<std::string_view> present;
  for (const Machine& machine : inventory.machines) {
    present.insert(machine.provider_id);
  }
  std::erase_if(pools_[pool].strays, [&](const auto& stray) { return !present.contains(stray.first); });

  std::vector<WorkerId> gone;
  for (const auto& [id, worker] : workers_) {
    // A connection outranks a listing, and a listing cannot speak of a launch that it may have preceded.
    if (worker.pool == pool && !worker.link && asked_at >= worker.listable_from &&
        !present.contains(worker.record.provider_id)) {
      gone.push_back(id);
    }
  }
  for (const WorkerId id : gone) {
    Worker& worker = workers_.at(id);
    worker.terminate_again_at = kNever;
    if (worker.phase == Phase::kBooting && !worker.is_inherited) {
      fail_launch(pool, "it ended before it called", now, effects);
    }
    if (worker.phase != Phase::kEnded) {
      end(worker, false, "it is gone from its provider's list", now, effects);
    }
    forget(id, effects);
  }
}

void Fleet::warn_of_survivor(PoolIndex pool, const std::string& provider_id, Effects& effects) const {
  const std::string& problem = pools_[pool].termination_problem;
  effects.notices.emplace_back(notice::Warning{
      fmt::format("machine {} of pool {} may still be running: {}", provider_id, site_.pools[pool].name,
                  problem.empty() ? "it was terminated, but no listing confirms that" : problem)});
}

}  // namespace limber::fleet
