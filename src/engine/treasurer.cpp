#include "engine/treasurer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/impasse.hpp"
#include "model/quantities.hpp"

namespace limber::engine {
namespace {

using Stake = Accounts::Stake;

constexpr Duration kLongestRunway = 512h;
/// In doublings: the first of a bisection between kBudgetReviewGap and that.
constexpr int kRunwayLeap = 16;
constexpr int kRunwayRefinements = 3;
/// A review visits every worker, so a large fleet is reviewed less often than its backlog changes.
constexpr Duration kLookGapForEachWorker = 1ms;
/// After workers were let go for money, none is asked for, so that the two cannot take turns.
constexpr Duration kPauseAfterCut = 1min;

/// Nearly the longest time for which `holds` stays true, and never longer.
template <typename Holds>
Duration runway(Holds holds) {
  if (!holds(kBudgetReviewGap)) {
    return {};
  }
  Duration safe = kBudgetReviewGap;
  for (int doublings = kRunwayLeap; doublings > 0; doublings /= 2) {
    const Duration longer = safe * (1 << doublings);
    safe = longer <= kLongestRunway && holds(longer) ? longer : safe;
  }
  Duration step = safe;
  for (int round = 0; round < kRunwayRefinements; ++round) {
    step /= 2;
    safe += holds(safe + step) ? step : Duration{};
  }
  return safe;
}

Duration look_ahead(const Backlog& backlog, int workers, int cpus_each) {
  return backlog.cpus > 0 ? backlog.time_on(std::max(workers, 1), cpus_each) + kTimeToWindDown : Duration{};
}

/// A job's only paid worker is denied only on evidence: an estimate may be wrong, and last tasks may just
/// fit.
Duration least_work(const Backlog& backlog, int cpus) {
  return backlog.is_measured && backlog.cpus > cpus ? backlog.length + kTimeToWindDown : Duration{};
}

/// To four binary digits, so that the launches of one instant share a few sums.
int rounded_down(int workers) {
  const int step = std::max(1, static_cast<int>(std::bit_floor(static_cast<unsigned>(workers))) / 8);
  return workers / step * step;
}

Money less(Money from, Money taken) {
  return {from.millionths - taken.millionths};
}

// Ends workers until the rest are covered. One whose time is paid for frees nothing, and stays.
void cut_to_reserve(Accounts& accounts, Money budget, std::vector<Treasurer::Cut>& cuts) {
  Money reserved = accounts.reserved({});
  for (const Stake& stake : accounts.stakes()) {
    const Money freed = less(accounts.reserved(stake, {}), accounts.spent(stake));
    if (reserved > budget && freed > Money{} && stake.worker->phase != fleet::Worker::Phase::kEnded) {
      reserved = less(reserved, freed);
      cuts.push_back({.worker = stake.worker->record.id,
                      .is_at_once = true,
                      .why = fmt::format("the budget of {} cannot pay for more time{}", money_text(budget),
                                         stake.is_busy ? ", so running tasks are stopped" : "")});
    }
  }
}

// Lets workers go as they come free, until the rest can finish what runs and what they would start.
void cut_to_plan(Accounts& accounts, Money budget, const Backlog& backlog,
                 std::vector<Treasurer::Cut>& cuts) {
  const Duration ahead =
      std::max(look_ahead(backlog, accounts.staying(), accounts.cpus_each()), kTimeToWindDown);
  const bool may_cut_last = least_work(backlog, accounts.cpus_each()) > Duration{};
  std::ranges::stable_sort(accounts.stakes(), {}, &Stake::busy_until);
  const auto planned_for = [&](const Stake& stake) {
    return accounts.planned(stake, std::max(stake.worker->record.type.time_for(ahead), kTimeToWindDown));
  };
  Money planned = accounts.sum(planned_for);
  int staying = accounts.staying();
  for (Stake& stake : accounts.stakes()) {
    if (planned <= budget || (staying == 1 && !may_cut_last)) {
      return;
    }
    Stake leaving = stake;
    leaving.is_leaving = true;
    const Money freed = less(planned_for(stake), planned_for(leaving));
    if (freed > Money{}) {
      planned = less(planned, freed);
      --staying;
      cuts.push_back({.worker = stake.worker->record.id,
                      .is_at_once = !stake.is_busy,
                      .why = fmt::format("the budget of {} does not cover more tasks on so many workers",
                                         money_text(budget))});
    }
  }
}

}  // namespace

Treasurer::Purse::Purse(const Treasurer& treasurer, JobId job, Time now)
    : treasurer_(treasurer),
      budget_(treasurer.scheduler_.workflows().at(job).goal().budget.value()),
      job_(job),
      accounts_(treasurer.fleet_, treasurer.scheduler_, job, now),
      backlog_(backlog_of(treasurer.scheduler_.workflows().at(job), treasurer.site_)),
      is_shut_(treasurer.is_pausing(job, now)),
      workers_(accounts_.staying()),
      cpus_(std::int64_t{accounts_.staying()} * accounts_.cpus_each()) {}

// The fleet must pass the review that follows, or else the worker would be let go and asked for again.
bool Treasurer::Purse::take(PoolIndex pool, const MachineType& type) {
  if (is_shut_) {
    return false;
  }
  const int cpus_each = static_cast<int>((cpus_ + type.size.cpus) / (workers_ + 1));
  const Duration usual = look_ahead(backlog_, rounded_down(workers_ + 1), cpus_each);
  // It would be let go as soon as it was ready, unless the others can be kept until then as well.
  const Duration boot = treasurer_.fleet_.pool(pool).boots.mean();
  const auto [others, is_new] = planned_.try_emplace({boot, usual});
  if (is_new) {
    const Money planned = accounts_.sum([&](const Stake& stake) {
      return accounts_.planned(stake, boot + stake.worker->record.type.time_for(usual));
    });
    others->second = std::max(planned, accounts_.reserved({}));
  }
  const Money taken = cost_of_granted(usual);
  const Money cost = treasurer_.cost_of_new(pool, type, usual);
  const Money needed =
      workers_ == 0 ? treasurer_.cost_of_new(pool, type, least_work(backlog_, type.size.cpus)) : cost;
  if (less(less(less(budget_, std::min(others->second, budget_)), accounts_.in_doubt()), taken) < needed) {
    return false;
  }
  taken_ = taken;
  taken_ += std::max(cost, needed);
  const auto kind = std::ranges::find(granted_, &type, &Grant::type);
  ++(kind != granted_.end() ? *kind : granted_.emplace_back(Grant{pool, &type})).count;
  ++workers_;
  cpus_ += type.size.cpus;
  return true;
}

Money Treasurer::Purse::cost_of_granted(Duration work) const {
  __int128 sum = 0;
  for (const Grant& grant : granted_) {
    sum += __int128{treasurer_.cost_of_new(grant.pool, *grant.type, work).millionths} * grant.count;
  }
  return {static_cast<std::int64_t>(std::min<__int128>(sum, budget_.millionths))};
}

std::string Treasurer::Purse::balance(Time now) const {
  const Money spent = treasurer_.fleet_.bill(job_, now).cost;
  Money set_aside = less(accounts_.planned({}), spent);
  set_aside += taken_;
  set_aside += accounts_.in_doubt();
  set_aside = std::clamp(set_aside, Money{}, less(budget_, std::min(spent, budget_)));
  return fmt::format("{} is spent, and {} is set aside for the tasks and leases of the others",
                     money_text(spent), money_text(set_aside));
}

std::vector<Treasurer::Cut> Treasurer::review(Time now) {
  std::vector<Cut> cuts;
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    const std::optional<Money> budget = workflow.goal().budget;
    if (!budget) {
      watches_.erase(id);
      pauses_.erase(id);
      continue;
    }
    const auto [entry, is_new] = watches_.try_emplace(id);
    Watch& watch = entry->second;
    if (watch.budget != *budget) {
      pauses_.erase(id);
    }
    const std::size_t earlier_cuts = cuts.size();
    if (is_new || watch.budget != *budget || watch.revision != fleet_.revision() || now >= watch.review_at ||
        is_outgrown(watch, workflow, now)) {
      watch = review_job(workflow, *budget, now, cuts);
    }
    if (cuts.size() > earlier_cuts) {
      pauses_[id] = now + kPauseAfterCut;
    }
  }
  return cuts;
}

Time Treasurer::review_at() const {
  Time earliest = kNever;
  for (const auto& [id, watch] : watches_) {
    earliest = std::min(earliest, watch.review_at);
  }
  return earliest;
}

Time Treasurer::opens_at(Time now) const {
  Time earliest = kNever;
  for (const auto& [id, ends] : pauses_) {
    earliest = ends > now ? std::min(earliest, ends) : earliest;
  }
  return earliest;
}

bool Treasurer::is_pausing(JobId job, Time now) const {
  const auto pause = pauses_.find(job);
  return pause != pauses_.end() && now < pause->second;
}

bool Treasurer::is_outgrown(const Watch& watch, const scheduling::Workflow& workflow, Time now) const {
  return now >= watch.next_look_from &&
         now + look_ahead(backlog_of(workflow, site_), watch.staying, watch.cpus_each) >= watch.covered_until;
}

Treasurer::Watch Treasurer::review_job(const scheduling::Workflow& workflow, Money budget, Time now,
                                       std::vector<Cut>& cuts) const {
  Accounts accounts(fleet_, scheduler_, workflow.id(), now);
  Watch watch{.budget = budget,
              .revision = fleet_.revision(),
              .review_at = kNever,
              .covered_until = kNever,
              .next_look_from = now + (std::ssize(accounts.stakes()) - 1) * kLookGapForEachWorker,
              .staying = accounts.staying(),
              .cpus_each = accounts.cpus_each()};
  if (accounts.stakes().empty()) {
    return watch;
  }
  const Backlog backlog = backlog_of(workflow, site_);
  const std::size_t earlier_cuts = cuts.size();
  cut_to_reserve(accounts, budget, cuts);
  // After a restart it is not yet known what runs.
  if (cuts.size() == earlier_cuts && !fleet_.is_recovering()) {
    cut_to_plan(accounts, budget, backlog, cuts);
  }
  if (cuts.size() > earlier_cuts) {
    watch.review_at = now;
    return watch;
  }
  // A budget that was lowered may be below what is paid already. Then nothing may be added.
  const Money limit = std::max(budget, accounts.reserved({}));
  const Duration reserved = runway([&](Duration time) { return accounts.reserved(time) <= limit; });
  const Duration covered = runway([&](Duration time) { return accounts.planned(time) <= limit; });
  Time due = now + reserved - kTimeToWindDown;
  if (const Duration ahead = look_ahead(backlog, watch.staying, watch.cpus_each); covered > ahead) {
    due = std::min(due, std::max(now + covered - ahead - kTimeToWindDown, watch.next_look_from));
  }
  watch.covered_until = now + covered;
  watch.review_at = std::max(due, now + kBudgetReviewGap);
  return watch;
}

Money Treasurer::cost_of_new(PoolIndex pool, const MachineType& type, Duration work) const {
  const Pool& spec = site_.pools[pool];
  Duration held = type.time_for(work);
  if (spec.billing.from == Billing::From::kRequest) {
    held = std::max(fleet_.pool(pool).boots.mean() + held, fleet_.boot_reserve(pool));
  }
  return spec.billing.cost(type.hourly_price, std::max(held, kTimeToWindDown) + lease_reserve(spec.lease));
}

Treasurer::Standstill Treasurer::judge_standstill(JobId job, Time now) const {
  const scheduling::Workflow& workflow = scheduler_.workflows().at(job);
  if (has_worker_for(workflow, fleet_)) {
    return {};
  }
  const std::vector<PoolType> fitting = types_for(workflow, site_);
  const Backlog backlog = backlog_of(workflow, site_);
  const Money left = less(workflow.goal().budget.value(), Accounts(fleet_, scheduler_, job, now).spent());
  Standstill standstill{.is_final = !fitting.empty()};
  Money least = left;
  for (const auto& [pool, place] : fitting) {
    const MachineType& type = site_.pools[pool].types[place];
    const Money cost = cost_of_new(pool, type, least_work(backlog, type.size.cpus));
    standstill.is_final = standstill.is_final && type.hourly_price > Money{} && cost > left;
    if ((cost <= least || type.hourly_price == Money{}) && fleet_.pool(pool).gate.offers(place, now)) {
      least = cost;
      standstill.way_out = policy::Launch{
          .pool = pool, .type = place, .job = job, .why = "the budget covers no dearer worker"};
    }
  }
  return standstill;
}

}  // namespace limber::engine
