#include "engine/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/outlook.hpp"
#include "model/overloaded.hpp"
#include "model/quantities.hpp"

namespace limber::engine {
namespace {

using Phase = fleet::Worker::Phase;

/// A policy looks at every worker and step, so it is asked less often as there are more of them.
constexpr Duration kResizeGap = 5ms;
constexpr Duration kResizeGapForEachWorker = 100us;
constexpr Duration kResizeGapForEachStep = 20us;

/// For a worker to stop a job's tasks. After that, it goes with them.
constexpr Duration kStopPatience = 5s;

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
  now_ = now;
  std::visit([this](const auto& happened) { on(happened); }, event);
  follow_up();
  effects_.wake_by(tick_is_due_ ? now_
                                : std::min(fleet_.wake_at(), std::max(resize_at_, resize_not_before_)));
  return std::exchange(effects_, {});
}

Item Engine::item(TaskRef task) const {
  return scheduler_.workflows().at(task.job).tasks(task.step).items()->at(task.position);
}

JobStatus Engine::status(JobId id, Time now) const {
  const JobRun& run = jobs_.at(id);
  const scheduling::Workflow& workflow = scheduler_.workflows().at(id);
  JobStatus status{.id = id,
                   .name = workflow.job().name,
                   .state = run.state,
                   .policy = policy_->name(),
                   .started = run.started,
                   .as_of = now,
                   .elapsed = run.elapsed_before + (run.work_ended.value_or(now) - run.submitted),
                   .bill = fleet_.bill(id, now)};
  for (StepIndex step = 0; step < workflow.job().steps.size(); ++step) {
    status.steps.push_back(workflow.status(step));
  }
  if (run.state != JobState::kRunning) {
    return status;
  }
  if (!run.stopped_as) {
    status.time_left = forecast(workflow, scheduler_.slots(), capacity(), now).time_left;
  }
  for (PoolIndex index = 0; index <= fleet_.manual_pool(); ++index) {
    const fleet::PoolState& pool = fleet_.pool(index);
    const bool is_manual = index == fleet_.manual_pool();
    if (!is_manual || pool.held() > 0) {
      status.pools.push_back({.name = is_manual ? std::string(kManualPool) : site_.pools[index].name,
                              .booting = pool.count(Phase::kBooting),
                              .ready = pool.count(Phase::kReady) + pool.count(Phase::kDraining),
                              .problem = pool.gate.problem()});
    }
  }
  return status;
}

bool Engine::is_idle() const {
  return fleet_.is_empty() &&
         std::ranges::none_of(jobs_, [](const auto& job) { return job.second.state == JobState::kRunning; });
}

void Engine::on(const event::Tick& /*tick*/) {
  const bool was_recovering = fleet_.is_recovering();
  fleet_.tick(now_, effects_);
  follow_up();
  if (std::exchange(tick_is_due_, false) || was_recovering) {
    resize_at_ = now_;
  }
  for (auto& [link, attempts] : std::exchange(unacknowledged_, {})) {
    effects_.once_durable.emplace_back(effect::Send{link, order::Acknowledge{std::move(attempts)}});
  }
  if (fleet_.is_recovering()) {
    resize_at_ = kNever;
    return;
  }
  dispatch();
  resize();
  follow_up();
  end_finished_jobs();
}

void Engine::on(const event::JobSubmitted& submitted) {
  jobs_[submitted.id] = {
      .started = submitted.started, .submitted = now_, .elapsed_before = submitted.elapsed_before};
  scheduler_.add_job(submitted, site_);
  tick_is_due_ = true;
}

void Engine::on(const event::ItemsListed& listed) {
  if (!listed.listing) {
    effects_.notices.emplace_back(notice::Warning{to_text(listed.listing.error())});
  }
  scheduler_.workflow(listed.job).open(listed.step, listed.listing);
  greet_deferred();
  if (fleet_.workers().empty()) {
    resize_not_before_ = now_;
  }
  tick_is_due_ = true;
}

void Engine::on(const event::StopAsked& stop) {
  JobRun& run = jobs_.at(stop.job);
  if (run.state != JobState::kRunning) {
    return;
  }
  close_job(stop.job, stop.as);
  if (stop.at_once && !std::exchange(run.stops_at_once, true)) {
    stop_tasks(scheduler_.assignments_of(stop.job));
  }
  tick_is_due_ = true;
}

void Engine::on(const event::Heard& heard) {
  if (const auto worker = fleet_.worker_on(heard.link)) {
    fleet_.on_heard(*worker, now_);
    hear(*worker, heard.link, heard.report);
  } else if (const auto* hello = std::get_if<report::Hello>(&heard.report)) {
    deferred_[heard.link] = *hello;
    greet_deferred();
  }
  tick_is_due_ = tick_is_due_ || !std::holds_alternative<report::Heartbeat>(heard.report);
}

void Engine::on(const event::LinkClosed& closed) {
  deferred_.erase(closed.link);
  if (const auto worker = fleet_.worker_on(closed.link)) {
    scheduler_.detach(*worker);
    fleet_.on_link_closed(closed.link, now_);
    tick_is_due_ = true;
  }
}

void Engine::on(const event::Launched& launched) {
  fleet_.on_launched(launched, now_, effects_);
  tick_is_due_ = true;
}

void Engine::on(const event::MachinesListed& listed) {
  fleet_.on_listed(listed, now_, effects_);
  tick_is_due_ = true;
}

void Engine::on(const event::TerminationFailed& failed) {
  fleet_.on_termination_failed(failed);
}

void Engine::greet_deferred() {
  const bool must_wait = is_listing();
  for (auto entry = deferred_.begin(); entry != deferred_.end();) {
    if (must_wait && !entry->second.held.empty()) {
      ++entry;
      continue;
    }
    greet(entry->first, entry->second);
    entry = deferred_.erase(entry);
  }
}

void Engine::greet(LinkId link, const report::Hello& hello) {
  const auto id = fleet_.on_hello(link, hello, job_with_work(), now_, effects_);
  if (!id) {
    return;
  }
  const fleet::Worker& worker = fleet_.workers().at(*id);
  defined_.erase(*id);
  for (const AttemptId unwanted :
       scheduler_.attach(*id, worker.pool, worker.record.type.size, hello.held, now_, effects_)) {
    send(*id, order::Stop{unwanted});
  }
  scheduler_.set_open(*id, worker.phase == Phase::kReady);
  stop_tasks(scheduler_.assignments_on(*id));
}

void Engine::hear(WorkerId worker, LinkId link, const Report& report) {
  const auto finished = [&](const report::Finished& result) {
    scheduler_.finished(worker, result, now_, effects_);
    unacknowledged_[link].push_back(result.attempt.id);
  };
  const auto gave_back = [&](const report::GaveBack& back) {
    scheduler_.gave_back(worker, back.attempts, now_, effects_);
  };
  const auto leaving = [&](const report::Leaving& /*leaving*/) {
    scheduler_.set_open(worker, false);
    fleet_.on_leaving(worker, now_);
  };
  const auto drained = [&](const report::Drained& /*drained*/) { fleet_.on_drained(worker, now_, effects_); };
  const auto heartbeat = [&](const report::Heartbeat& /*heartbeat*/) { send(worker, order::Heartbeat{}); };
  const auto second_hello = [](const report::Hello& /*hello*/) {};
  std::visit(Overloaded{finished, gave_back, leaving, drained, heartbeat, second_hello}, report);
}

void Engine::close_job(JobId id, JobState as) {
  JobRun& run = jobs_.at(id);
  if (!run.stopped_as || as == JobState::kCancelled) {
    run.stopped_as = as;
  }
  scheduler_.workflow(id).close();
  std::set<WorkerId> holders;
  for (const scheduling::Assignment& assignment : scheduler_.assignments_of(id)) {
    holders.insert(assignment.worker);
  }
  for (const WorkerId worker : holders) {
    send(worker, order::Recall{});
  }
}

void Engine::stop_tasks(const std::vector<scheduling::Assignment>& assignments) {
  const bool workers_are_needed = job_with_work().has_value();
  for (const scheduling::Assignment& assignment : assignments) {
    if (!jobs_.at(assignment.task.job).stops_at_once) {
      continue;
    }
    send(assignment.worker, order::Stop{assignment.attempt.id});
    if (!workers_are_needed) {
      fleet_.give_ultimatum(assignment.worker, now_ + kStopPatience);
    }
  }
}

void Engine::dispatch() {
  for (const scheduling::Assignment& assignment : scheduler_.place(now_, effects_)) {
    if (defined_[assignment.worker].insert(assignment.attempt.task.step).second) {
      const auto& step = scheduler_.workflow(assignment.task.job).step(assignment.task.step);
      send(assignment.worker, order::Define{step.definition});
    }
    send(assignment.worker, order::Assign{.attempt = assignment.attempt,
                                          .position = assignment.task.position,
                                          .item = item(assignment.task)});
  }
}

void Engine::resize() {
  const auto payer = job_with_work();
  if (!payer) {
    resize_at_ = kNever;
    const bool was_stopped =
        std::ranges::any_of(jobs_, [](const auto& job) { return job.second.stopped_as.has_value(); });
    arbiter_.release_idle(was_stopped || jobs_.empty() ? "the job was stopped" : "no task is left", now_,
                          effects_);
    return;
  }
  if (now_ < std::max(resize_at_, resize_not_before_)) {
    return;
  }
  resize_at_ = kNever;
  // A resumed job may turn out to have nothing left to do.
  const scheduling::Workflow& first = scheduler_.workflow(*payer);
  if (!arbiter_.has_opened() && first.ready_steps().empty() && first.lanes() == 0) {
    return;
  }
  arbiter_.open_pools(*payer, now_, effects_);
  const policy::Proposal proposal =
      policy_->propose(survey(site_, scheduler_, fleet_, arbiter_.initial_workers(), capacity(), now_));
  resize_at_ = std::min(proposal.review_at, arbiter_.apply(proposal, *payer, now_, effects_));
  resize_not_before_ = now_ + kResizeGap + std::ssize(fleet_.workers()) * kResizeGapForEachWorker +
                       std::ssize(first.job().steps) * kResizeGapForEachStep;
}

// Carries what one part has concluded to the others.
void Engine::follow_up() {
  for (notice::WorkerEnded& ended : fleet_.take_ended()) {
    const Outcome outcome{.ending = Ending::kWorkerLost, .detail = ended.why};
    scheduler_.remove_worker(ended.worker, outcome, now_, effects_);
    defined_.erase(ended.worker);
    effects_.notices.emplace_back(std::move(ended));
    tick_is_due_ = true;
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

void Engine::end_finished_jobs() {
  for (auto& [id, run] : jobs_) {
    const scheduling::Workflow& workflow = scheduler_.workflow(id);
    const bool has_stopped = workflow.is_closed() && workflow.lanes() == 0 && !workflow.is_listing();
    if (run.state != JobState::kRunning || !(workflow.has_ended() || has_stopped)) {
      continue;
    }
    run.work_ended = run.work_ended.value_or(now_);
    // The last job waits for its workers, so that its bill is whole and nothing outlives it.
    if (!fleet_.is_empty() && !job_with_work()) {
      continue;
    }
    if (workflow.has_ended()) {
      const TaskCounts tasks = status(id, now_).tasks();
      run.state = tasks.done == tasks.total() ? JobState::kDone : JobState::kFailed;
    } else {
      run.state = run.stopped_as.value();
    }
    effects_.once_durable.emplace_back(effect::EndJob{id});
  }
}

void Engine::send(WorkerId worker, Order order) {
  if (const auto link = fleet_.workers().at(worker).link) {
    effects_.at_once.emplace_back(effect::Send{*link, std::move(order)});
  }
}

scheduling::Capacity Engine::capacity() const {
  return capacity_of(site_, fleet_, policy_->workers_wanted() == 0);
}

bool Engine::is_listing() const {
  return std::ranges::any_of(scheduler_.workflows(),
                             [](const auto& entry) { return entry.second.is_listing(); });
}

std::optional<JobId> Engine::job_with_work() const {
  for (const auto& [id, workflow] : scheduler_.workflows()) {
    if (!workflow.is_closed() && !workflow.has_ended()) {
      return id;
    }
  }
  return std::nullopt;
}

}  // namespace limber::engine
