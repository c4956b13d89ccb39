#include "fleet/ledger.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "fleet/patience.hpp"

namespace limber::fleet {
namespace {

std::optional<Time> billed_from(const WorkerRecord& worker) {
  return worker.billing.from == Billing::From::kRequest ? worker.requested : worker.ready;
}

Money unproven_cost_of(const WorkerRecord& worker) {
  return billed_from(worker) || worker.refused ? Money{} : Ledger::most_cost(worker, worker.ended.value());
}

/// Without a budget, nothing keeps an absurd price from filling the number.
void add_up_to_most(Money& sum, Money more) {
  sum.millionths += std::min(more.millionths, std::numeric_limits<std::int64_t>::max() - sum.millionths);
}

}  // namespace

Ledger::Ledger(const std::vector<WorkerRecord>& earlier) {
  // In the order in which it happened, for the peak. At one instant, an end makes room for a later request.
  std::vector<std::tuple<Time, std::size_t, bool>> history;
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    if (earlier[index].refused) {
      continue;
    }
    history.emplace_back(earlier[index].requested, index, false);
    if (is_final(earlier[index])) {
      history.emplace_back(earlier[index].ended.value(), index, true);
    }
  }
  std::ranges::sort(history);
  for (const auto& [time, index, is_end] : history) {
    if (is_end) {
      on_ended(earlier[index]);
    } else {
      on_confirmed(earlier[index]);
    }
  }
}

void Ledger::on_confirmed(const WorkerRecord& worker) {
  Account& account = accounts_[worker.job];
  account.bill.peak_workers = std::max(account.bill.peak_workers, ++account.workers);
  account.bill.launches += worker.provider.empty() ? 0 : 1;
}

void Ledger::on_ended(const WorkerRecord& worker) {
  Account& account = accounts_[worker.job];
  --account.workers;
  charge(account.bill, worker, worker.ended.value());
  add_up_to_most(account.unproven, unproven_cost_of(worker));
}

void Ledger::on_reopened(const WorkerRecord& worker) {
  Bill charged;
  charge(charged, worker, worker.ended.value());
  Account& account = accounts_[worker.job];
  ++account.workers;
  account.bill.worker_time -= charged.worker_time;
  account.bill.cost.millionths -= charged.cost.millionths;
  account.unproven.millionths -= unproven_cost_of(worker).millionths;
}

Bill Ledger::settled(JobId job) const {
  const auto found = accounts_.find(job);
  return found == accounts_.end() ? Bill{} : found->second.bill;
}

Money Ledger::unproven(JobId job) const {
  const auto found = accounts_.find(job);
  return found == accounts_.end() ? Money{} : found->second.unproven;
}

void Ledger::charge(Bill& bill, const WorkerRecord& worker, Time until) {
  const auto from = billed_from(worker);
  if (!from || worker.refused) {
    return;
  }
  const Duration held = std::max(until - *from, Duration{});
  bill.worker_time += held;
  add_up_to_most(bill.cost, worker.billing.cost(worker.type.hourly_price, held));
}

Money Ledger::most_cost(const WorkerRecord& worker, Time until) {
  const auto from = billed_from(worker);
  // One that has started and cannot call ends itself at its lease.
  const Duration held = from ? until - *from : std::min(until - worker.requested, worker.lease + kLeaseSlack);
  return worker.billing.cost(worker.type.hourly_price, std::max(held, Duration{}));
}

bool Ledger::is_final(const WorkerRecord& worker) {
  return worker.ended && (worker.gone || worker.ready || !worker.provider_id.empty());
}

Time Ledger::paid_until(const WorkerRecord& worker, Time when) {
  const Time from = billed_from(worker).value_or(when);
  return from + worker.billing.billed(when - from);
}

}  // namespace limber::fleet
