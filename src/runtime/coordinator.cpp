#include "runtime/coordinator.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "engine/engine.hpp"
#include "model/overloaded.hpp"
#include "providers/provider.hpp"
#include "runtime/control_links.hpp"
#include "runtime/doorway.hpp"
#include "runtime/item_lister.hpp"
#include "runtime/recorder.hpp"
#include "runtime/worker_links.hpp"

namespace limber::runtime {
namespace {

constexpr Duration kProgressGap = 100ms;
/// A status covers every step, so a job of very many does not write one with each commit.
constexpr Duration kStatusGapForHundredSteps = 5ms;
/// For the last replies to other commands to leave.
constexpr Duration kFarewell = 500ms;

/// Workers of a pool that has left the site file must still be found, and ended.
void add_retired_pools(Site& site, const std::vector<WorkerRecord>& workers) {
  for (const WorkerRecord& worker : workers) {
    if (!worker.gone && !worker.provider.empty() &&
        std::ranges::count(site.pools, worker.pool, &Pool::name) == 0) {
      site.pools.push_back(
          {.name = worker.pool, .provider = worker.provider, .types = {worker.type}, .max = 0});
    }
  }
}

void allow_a_descriptor_for_each_worker(const Site& site) {
  constexpr rlim_t kForAllElse = 768;
  rlim_t wanted = kForAllElse;
  for (const Pool& pool : site.pools) {
    wanted += pool.max;
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
    limit.rlim_cur = std::min(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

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
        journal_(loop_, premises_.journal),
        recorder_(
            loop_, journal_, premises_.output, [this] { return snapshot(); },
            [this](const Problem& problem) { give_up(problem); }),
        workers_(
            premises_.output, [this](const Event& event) { handle(event); },
            [this](const Problem& problem) { recorder_.break_down(problem); }),
        controls_([this](const wire::Request& request, const ControlLinks::Answer& answer) {
          serve(request, answer);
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
      handle(submission_->job);
      progress_timer_.fire_by(loop_.now() + kProgressGap);
    }
    handle(event::Tick{});
    loop_.run();
    return {};
  }

  JobEnding ending() const { return {status(), breakdown_, recorder_.results_lost()}; }
  JobStatus status() const { return engine_->status(job_id(), loop_.now()); }
  Bill bill() const { return engine_->bill(job_id(), loop_.now()); }

 private:
  JobId job_id() const { return premises_.folder.id; }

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
    for (const Pool& pool : site.pools) {
      auto provider = providers::make_provider(pool, context);
      LIMBER_TRY(provider);
      providers_.push_back(*std::move(provider));
    }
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
    const auto answer = [this, worker = launch.worker](LaunchResult result) {
      post(event::Launched{worker, std::move(result)});
    };
    if (recorder_.is_broken()) {
      // A refusal would be blamed on the pool. The job is stopping, and the next listing settles this.
      answer(launch::Unknown{});
    } else {
      providers_[launch.pool]->launch(launch.worker, launch.type, answer);
    }
  }

  void perform(const effect::ListMachines& list) {
    providers_[list.pool]->list([this, pool = list.pool](Inventory inventory) {
      post(event::MachinesListed{pool, std::move(inventory)});
    });
  }

  void perform(const effect::Terminate& terminate) {
    providers_[terminate.pool]->terminate(terminate.provider_ids,
                                          [this, pool = terminate.pool](const Result<>& done) {
                                            if (!done) {
                                              post(event::TerminationFailed{pool, done.error().cause});
                                            }
                                          });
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
      submission_->watcher->on_started(status());
    }
  }

  void perform(const effect::EndJob& /*end*/) {
    for (const ControlLinks::Answer& answer : std::exchange(cancellers_, {})) {
      answer(status());
    }
  }

  Recorder::Snapshot snapshot() {
    Recorder::Snapshot snapshot;
    TaskRef first_unsettled;
    if (submission_) {
      first_unsettled = engine_->first_unsettled(job_id());
    }
    if (submission_ && (loop_.now() >= next_status_at_ || engine_->is_idle())) {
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

  void serve(const wire::Request& request, const ControlLinks::Answer& answer) {
    if (!submission_ || std::visit([](const auto& asked) { return asked.job; }, request) != job_id()) {
      answer(Problem{.cause = "the job is being cancelled"});
      return;
    }
    const auto ask_status = [&](const wire::AskStatus& /*ask*/) { answer(status()); };
    const auto ask_cancel = [&](const wire::AskCancel& /*ask*/) {
      if (status().state != JobState::kRunning) {
        answer(status());
        return;
      }
      cancellers_.push_back(answer);
      handle(event::StopAsked{.job = job_id(), .as = JobState::kCancelled, .at_once = true});
    };
    const auto ask_tasks = [&](const TaskQuery& query) {
      journal_.run([query](store::Journal& journal) { return journal.tasks(query); },
                   [answer](const Result<std::vector<TaskReport>>& tasks) {
                     answer(tasks ? wire::Reply{*tasks} : wire::Reply{tasks.error()});
                   });
    };
    std::visit(Overloaded{ask_status, ask_cancel, ask_tasks}, request);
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
  std::vector<std::unique_ptr<providers::Provider>> providers_;
  JournalThread journal_;
  Recorder recorder_;
  std::optional<ItemLister> lister_;
  WorkerLinks workers_;
  ControlLinks controls_;
  std::unique_ptr<wire::Listener> listener_;
  wire::Timer tick_timer_;
  wire::Timer progress_timer_;
  wire::Timer leave_timer_;
  wire::SignalWatch signals_;

  /// Since the last snapshot.
  std::vector<NotableAttempt> notable_;
  std::vector<ControlLinks::Answer> cancellers_;
  std::optional<Problem> breakdown_;
  Time next_status_at_;
  bool has_started_ = false;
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
