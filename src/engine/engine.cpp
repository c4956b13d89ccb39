// The part of Engine that takes events, and carries what one part has concluded to the others.

#include "engine/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fleet/patience.hpp"
#include "model/quantities.hpp"

namespace limber::engine {
namespace {

/// A tick that is later than this shows that the coordinator was suspended.
constexpr Duration kLongestLateness = 1s;
/// For the tasks of a worker that is dismissed, so that none of them runs twice at once.
constexpr Duration kTimeToDie = fleet::kLeaseSlack;

}  // namespace

Engine::Engine(Site site, std::unique_ptr<policy::Policy> policy, std::uint32_t epoch,
               const fleet::Inheritance& inheritance, Time now)
    : site_(std::move(site)),
      policy_(std::move(policy)),
      now_(now),
      scheduler_(site_.pools.size() + 1, epoch),
      fleet_(site_, inheritance, now, effects_),
      arbiter_(site_, fleet_, scheduler_) {}

Effects Engine::handle(Time now, const Event& event) {
  if (now - kLongestLateness > promised_tick_) {
    fleet_.on_absence(now_, now);
  }
  now_ = now;
  std::visit([this](const auto& happened) { on(happened); }, event);
  follow_up();
  record_warnings();
  promised_tick_ = std::max(next_tick(), now_);
  effects_.wake_by(promised_tick_);
  return std::exchange(effects_, {});
}

void Engine::on(const event::Tick& /*tick*/) {
  const bool was_recovering = fleet_.is_recovering();
  fleet_.tick(now_, effects_);
  if (was_recovering || now_ >= next_arrival_) {
    note(Pacer::News::kPressing);
  }
  if (dispatch_from_ && *dispatch_from_ <= now_) {
    dispatch_from_.reset();
  }
  next_arrival_ = scheduler_.admit_arrivals(now_);
  follow_up();
  hold_budgets();
  for (auto& [link, attempts] : std::exchange(unacknowledged_, {})) {
    effects_.once_durable.emplace_back(effect::Send{link, order::Acknowledge{std::move(attempts)}});
  }
  tick_is_due_ = false;
  if (!fleet_.is_recovering()) {
    plan_and_dispatch();
    hold_budgets();
  }
  record_resizes();
  if (!fleet_.is_recovering()) {
    end_finished_jobs();
  }
}

void Engine::on(const event::Launched& launched) {
  fleet_.on_launched(launched, now_, effects_);
  note(Pacer::News::kPressing);
}

void Engine::on(const event::MachinesListed& listed) {
  const int held = fleet_.pool(listed.pool).held();
  const bool was_recovering = fleet_.is_recovering();
  fleet_.on_listed(listed, now_, effects_);
  note(was_recovering || fleet_.pool(listed.pool).held() != held ? Pacer::News::kPressing
                                                                 : Pacer::News::kRoutine);
}

void Engine::on(const event::TerminationFailed& failed) {
  fleet_.on_termination_failed(failed, effects_);
  note(Pacer::News::kRoutine);
}

void Engine::note(Pacer::News news) {
  pacer_.on_news(news);
  tick_is_due_ = true;
}

void Engine::follow_up() {
  for (fleet::Departure& departure : fleet_.take_departures()) {
    const notice::WorkerEnded& ended = departure.notice;
    const Outcome outcome{.ending = ended.released ? Ending::kStopped : Ending::kWorkerLost,
                          .detail = ended.why};
    const bool is_explained = ended.released || departure.has_expired;
    if (const auto* slots = scheduler_.slots().find(ended.worker);
        ended.released && slots != nullptr && !slots->lanes.empty()) {
      dispatch_from_ = now_ + kTimeToDie;
    }
    scheduler_.remove_worker(ended.worker, outcome,
                             is_explained ? scheduling::Blame::kNotTheTasks : scheduling::Blame::kUnknown,
                             now_, effects_);
    defined_.erase(ended.worker);
    effects_.notices.emplace_back(std::move(departure.notice));
    note(Pacer::News::kPressing);
  }
  for (auto& [id, run] : jobs_) {
    scheduling::Workflow& workflow = scheduler_.workflow(id);
    for (effect::ListItems& reached : workflow.take_reached()) {
      // After the results that led here: a step's tasks must never be on disk without those of its parents.
      effects_.once_durable.emplace_back(std::move(reached));
    }
    const auto halt_after = workflow.job().halt_after;
    if (halt_after && !workflow.is_closed() && scheduler_.failures(id) >= *halt_after) {
      close_job(id, JobState::kFailed);
      effects_.notices.emplace_back(notice::Warning{
          fmt::format("{} failed, so nothing new is started", count_text(*halt_after, "task"))});
    }
  }
}

Time Engine::next_tick() const {
  if (tick_is_due_) {
    return now_;
  }
  const Time timer = std::min(
      {fleet_.wake_at(), arbiter_.budget_review_at(), next_arrival_, dispatch_from_.value_or(kNever)});
  return fleet_.is_recovering() ? timer : std::min(timer, first_plan_by_.value_or(pacer_.due_at()));
}

void Engine::record_resizes() {
  for (fleet::Resize& resize : fleet_.take_resizes()) {
    DecisionRecord& record = resize.record;
    if (!resize.is_mishap && record.change != 0) {
      effects_.notices.emplace_back(notice::PoolResized{record.pool, record.change, record.size, record.why});
    }
    effects_.records.emplace_back(std::move(record));
  }
}

void Engine::record_warnings() {
  for (const Notice& notice : effects_.notices) {
    if (const auto* warning = std::get_if<notice::Warning>(&notice); warning != nullptr && !jobs_.empty()) {
      record_decision(job_with_work().value_or(jobs_.rbegin()->first), warning->text);
    }
  }
}

void Engine::record_decision(JobId job, std::string why) {
  effects_.records.emplace_back(DecisionRecord{.job = job, .when = now_, .why = std::move(why)});
}

}  // namespace limber::engine
