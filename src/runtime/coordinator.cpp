#include "runtime/coordinator.hpp"

#include <algorithm>
#include <csignal>

#include "engine/engine.hpp"
#include "runtime/control_desk.hpp"
#include "runtime/control_links.hpp"
#include "runtime/doorway.hpp"
#include "runtime/item_lister.hpp"
#include "runtime/plan_watch.hpp"
#include "runtime/pool_providers.hpp"
#include "runtime/recorder.hpp"
#include "runtime/search_thread.hpp"
#include "runtime/worker_links.hpp"

namespace limber::runtime {
namespace {

constexpr Duration kProgressGap = 100ms;
/// A status covers every step, so a job of very many does not write one with each commit.
constexpr Duration kStatusGapForHundredSteps = 5ms;
/// For the last replies to other commands to leave.
constexpr Duration kFarewell = 500ms;

std::vector<int> stop_signals() {
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  // It is ignored under nohup.
  return hang_up.sa_handler == SIG_IGN ? std::vector{SIGINT, SIGTERM} : std::vector{SIGINT, SIGTERM, SIGHUP};
}

class Coordinator {
 public:
  Coordinator(Premises premises, std::optional<Submission> submission)
      : premises_(std::move(premises)),
        submission_(std::move(submission)),
        providers_([this](Event event) { post(std::move(event)); }),
        plans_(loop_),
        searches_(loop_, [this] { on_search_ended(); }),
        journal_(loop_, premises_.journal),
        recorder_(
            loop_, journal_, premises_.output, [this](bool is_awaited) { return snapshot(is_awaited); },
            [this](const Problem& problem) { give_up(problem); }),
        workers_(
            premises_.output, [this](const Event& event) { handle(event); },
            [this](const Problem& problem) { recorder_.break_down(problem); }),
        controls_([this](const wire::Request& request, const ControlLinks::Answer& answer) {
          desk_ ? desk_->serve(request, answer) : answer(Problem{.cause = "the job is being cancelled"});
        }),
        tick_timer_(loop_, [this] { handle(event::Tick{}); }),
        progress_timer_(loop_, [this] { report_progress(); }),
        leave_timer_(loop_, [this] { leave_if_done(); }),
        signals_(loop_, stop_signals(),
                 [this](int signal) { interrupt(signal != SIGINT || was_interrupted_); }) {}

  Result<> run() {
    LIMBER_TRY(set_up());
    if (submission_) {
      lister_.emplace(journal_, submission_->job, std::move(submission_->first_items),
                      [this](ItemLister::Listed listed) { on_listed(std::move(listed)); });
      desk_.emplace(ControlDesk::Parts{.job = job_id(),
                                       .engine = *engine_,
                                       .handle = [this](const Event& event) { handle(event); },
                                       .loop = loop_,
                                       .journal = journal_,
                                       .recorder = recorder_,
                                       .plans = plans_});
      handle(submission_->job);
      progress_timer_.fire_by(loop_.now() + kProgressGap);
    }
    handle(event::Tick{});
    loop_.run();
    return {};
  }

  JobEnding ending() const {
    return {status(), breakdown_, recorder_.results_lost(), engine_->experience(job_id())};
  }
  Bill bill() const { return engine_->bill(job_id(), loop_.now()); }

 private:
  JobId job_id() const { return premises_.folder.id; }

  JobStatus status() const {
    JobStatus status = engine_->status(job_id(), loop_.now());
    // A `resume` that finds nothing to do has not made the job end any later.
    if (const auto& before = submission_->before;
        before && !has_heard_of_task_ && before->state == status.state && status.tasks().waiting == 0 &&
        status.goal.deadline == before->goal.deadline) {
      status.as_of = before->as_of;
      status.deadline_met = before->deadline_met;
    }
    return status;
  }

  Result<> set_up() {
    auto workers = premises_.journal.workers();
    LIMBER_TRY(workers);
    const auto epoch = premises_.journal.begin_epoch();
    LIMBER_TRY(epoch);
    Site site = premises_.site;
    add_retired_pools(site, *workers);
    allow_a_descriptor_for_each_worker(site);

    const providers::Context context{.worker_program = premises_.worker_program,
                                     .ticket = premises_.folder.worker_ticket(),
                                     .worker_log = premises_.folder.worker_log()};
    LIMBER_TRY(providers_.open(site, context));
    auto listener = open_doorway(loop_, premises_.folder, site.reach, [this](wire::Role role, auto link) {
      role == wire::Role::kWorker ? workers_.adopt(std::move(link)) : controls_.adopt(std::move(link));
    });
    LIMBER_TRY(listener);
    listener_ = *std::move(listener);
    engine_.emplace(std::move(site), std::move(premises_.policy), *epoch,
                    fleet::Inheritance{*std::move(workers), premises_.last_alive}, loop_.now());
    return {};
  }

  void handle(const Event& event) {
    const Time now = loop_.now();
    Effects effects = engine_->handle(now, event);
    for (const Notice& notice : effects.notices) {
      tell(now, notice);
    }
    recorder_.add(std::move(effects.records), std::move(effects.once_durable));
    for (const Effect& effect : effects.at_once) {
      act(effect);
    }
    if (effects.wake_at > now) {
      tick_timer_.fire_by(effects.wake_at);
      leave_if_done();
    } else if (!std::exchange(tick_is_posted_, true)) {
      // Behind the events that have already arrived, so that one tick serves them all.
      loop_.post([this] {
        tick_is_posted_ = false;
        handle(event::Tick{});
      });
    }
  }

  /// From any thread, and from within handle().
  void post(Event event) {
    loop_.post([this, event = std::move(event)] { handle(event); });
  }

  void tell(Time now, const Notice& notice) {
    if (!submission_) {
      return;
    }
    submission_->watcher->on_notice(now, notice);
    const auto* finished = std::get_if<notice::TaskFinished>(&notice);
    if (finished == nullptr) {
      return;
    }
    has_heard_of_task_ = true;
    const Outcome& outcome = finished->attempt.outcome;
    if (!outcome.ok() || outcome.output.size() > 0) {
      notable_.push_back({.task = finished->task,
                          .item = outcome.ok() ? "" : item_text(engine_->item(finished->task)),
                          .attempt = finished->attempt});
    }
  }

  void act(const Effect& effect) {
    std::visit([this](const auto& wanted) { perform(wanted); }, effect);
  }

  void perform(const effect::Send& send) { workers_.send(send.link, send.order); }

  void perform(const effect::CloseLink& close) { workers_.close(close.link); }

  void perform(const effect::Launch& launch) {
    if (recorder_.is_broken()) {
      // A refusal would be blamed on the pool. The job is stopping, and the next listing settles this.
      post(event::Launched{launch.worker, launch::Unknown{}});
    } else {
      providers_.perform(launch);
    }
  }

  void perform(const effect::ListMachines& list) { providers_.perform(list); }

  void perform(const effect::Terminate& terminate) { providers_.perform(terminate); }

  void perform(const effect::RunSearch& run) {
    plans_.on_search_started();
    searches_.run(run.search);
  }

  void on_search_ended() {
    plans_.on_search_ended();
    handle(event::SearchEnded{});
  }

  void perform(const effect::ListItems& list) { lister_->list(list); }

  void on_listed(ItemLister::Listed listed) {
    if (listed.is_unrecorded) {
      recorder_.break_down(listed.event.listing.error());
    }
    if (!listed.note.empty()) {
      tell(loop_.now(), notice::Warning{listed.note});
    }
    handle(std::move(listed.event));
    if (lister_->is_idle() && !recorder_.is_broken() && !std::exchange(has_started_, true)) {
      if (submission_->job.goal.deadline || submission_->job.goal.budget) {
        plans_.on_new_goal();
      }
      plans_.once_planned([this] { submission_->watcher->on_started(status()); });
    }
  }

  void perform(const effect::EndJob& /*end*/) {
    plans_.stop_waiting();
    desk_->on_job_ended();
  }

  Recorder::Snapshot snapshot(bool is_awaited) {
    Recorder::Snapshot snapshot;
    TaskRef first_unsettled;
    if (submission_) {
      first_unsettled = engine_->first_unsettled(job_id());
    }
    if (submission_ && (is_awaited || loop_.now() >= next_status_at_ || engine_->is_idle())) {
      snapshot.statuses.push_back(status());
      next_status_at_ = loop_.now() + std::ssize(submission_->job.keys) / 100 * kStatusGapForHundredSteps;
    }
    snapshot.release = [this, first_unsettled, notable = std::exchange(notable_, {})](const auto& held_back) {
      if (submission_ && !recorder_.is_broken()) {
        submission_->watcher->on_recorded(notable, first_unsettled);
      }
      for (const Effect& effect : held_back) {
        act(effect);
      }
      leave_if_done();
    };
    return snapshot;
  }

  void interrupt(bool at_once) {
    was_interrupted_ = true;
    if (submission_) {
      submission_->watcher->on_interrupted(at_once, status());
      handle(event::StopAsked{.job = job_id(), .at_once = at_once});
    }
  }

  /// Work that cannot be recorded would be paid for twice.
  void give_up(const Problem& problem) {
    breakdown_ = problem;
    if (submission_) {
      post(event::StopAsked{.job = job_id(), .at_once = true});
    }
  }

  void report_progress() {
    if (!submission_->watcher->on_progress(status())) {
      handle(event::StopAsked{.job = job_id(), .at_once = true});
    }
    progress_timer_.fire_by(loop_.now() + kProgressGap);
  }

  void leave_if_done() {
    if (!engine_->is_idle()) {
      return;
    }
    const Time now = loop_.now();
    idle_since_ = std::min(idle_since_, now);
    recorder_.hurry();
    const bool others_are_served =
        (journal_.is_idle() && !controls_.has_unsent()) || now >= idle_since_ + kFarewell;
    if (recorder_.is_idle() && others_are_served) {
      loop_.stop();
    } else {
      leave_timer_.fire_by(now + 1ms);
    }
  }

  Premises premises_;
  std::optional<Submission> submission_;
  wire::EventLoop loop_;
  std::optional<engine::Engine> engine_;
  PoolProviders providers_;
  PlanWatch plans_;
  SearchThread searches_;
  JournalThread journal_;
  Recorder recorder_;
  std::optional<ItemLister> lister_;
  std::optional<ControlDesk> desk_;
  WorkerLinks workers_;
  ControlLinks controls_;
  std::unique_ptr<wire::Listener> listener_;
  wire::Timer tick_timer_;
  wire::Timer progress_timer_;
  wire::Timer leave_timer_;
  wire::SignalWatch signals_;

  /// Since the last snapshot.
  std::vector<NotableAttempt> notable_;
  std::optional<Problem> breakdown_;
  Time next_status_at_;
  bool has_started_ = false;
  bool has_heard_of_task_ = false;
  bool tick_is_posted_ = false;
  bool was_interrupted_ = false;
  Time idle_since_ = kNever;
};

}  // namespace

Result<JobEnding> run_job(Premises premises, Submission submission) {
  Coordinator coordinator(std::move(premises), std::move(submission));
  LIMBER_TRY(coordinator.run());
  return coordinator.ending();
}

Result<Bill> end_workers(Premises premises) {
  Coordinator coordinator(std::move(premises), std::nullopt);
  LIMBER_TRY(coordinator.run());
  return coordinator.bill();
}

}  // namespace limber::runtime
