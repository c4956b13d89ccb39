// `limber run` and `limber resume`.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/closing.hpp"
#include "cli/commands.hpp"
#include "cli/feasibility.hpp"
#include "cli/goal.hpp"
#include "cli/presenter.hpp"
#include "cli/recall.hpp"
#include "cli/resolve.hpp"
#include "cli/settings.hpp"
#include "cli/streams.hpp"
#include "cli/wording.hpp"
#include "model/quantities.hpp"
#include "runtime/job_client.hpp"
#include "wire/machine.hpp"
#include "wire/ticket.hpp"

namespace limber::cli {
namespace {

namespace fs = std::filesystem;

/// All that was read and checked before anything is written.
struct Prepared {
  store::Settings settings;
  Resolved resolved;
  std::map<StepIndex, runtime::StepItems> first_items;
  fs::path worker_program;
  TraceFile trace;
  store::Rerun rerun;
  /// A deadline that is a length of time counts from here.
  Time now;
  Goal goal;
};

/// A job's folder, with the right to coordinate it.
struct Tenancy {
  store::JobFolder folder;
  store::CoordinatorLock lock;
  store::Journal journal;
  /// As the last coordinator left it; nothing on a first run.
  std::optional<JobStatus> before;
};

void note(const std::string& text) {
  tell(fmt::format("limber: {}\n", text));
}

Result<std::optional<Detachment>> detach_if_asked(const Arguments& arguments) {
  if (!arguments.detach) {
    return std::nullopt;
  }
  return Detachment::begin();
}

Result<std::optional<StepIndex>> step_named(const Job& job, const std::string& name) {
  if (name.empty()) {
    return std::nullopt;
  }
  std::vector<std::string> names;
  for (const Step& step : job.steps) {
    if (step.name == name) {
      return names.size();
    }
    names.push_back(step.name);
  }
  return fail(fmt::format(R"(--from: the job has no step "{}")", printable(name)), suggestion(name, names));
}

Result<Prepared> prepare(const Arguments& arguments, store::Settings settings, Tenancy* resumed) {
  const JobId id = resumed != nullptr ? resumed->folder.id : JobId{};
  StoredItems stored;
  if (resumed != nullptr) {
    stored = [&](const Step& step) {
      return resumed->journal.earlier_items(id, step.name, runtime::source_of(step))
          .and_then([](SharedItems items) {
            return items ? Result<SharedItems>(items)
                         : fail("the job's items are not in its journal", "run it anew");
          });
    };
  }
  auto worker_program = find_worker_program();
  LIMBER_TRY(worker_program);
  auto resolved = resolve(settings, stored);
  LIMBER_TRY(resolved);
  if (resumed == nullptr) {
    LIMBER_TRY(check_walltimes(arguments, *resolved->job, resolved->site));
  }
  auto items =
      runtime::load_first_items(id, *resolved->job, resumed != nullptr ? &resumed->journal : nullptr);
  LIMBER_TRY(items);
  const auto from = step_named(*resolved->job, arguments.from);
  LIMBER_TRY(from);
  const Time now = calendar_now();
  const auto goal = resumed != nullptr ? resumed_goal(*resolved->job, arguments.settings, settings,
                                                      resumed->before->goal, now)
                                       : goal_of(*resolved->job, settings, now);
  LIMBER_TRY(goal);
  note_file_goal(*resolved->job, settings);
  std::ranges::move(restore_pool_limits(resolved->site, settings), std::back_inserter(resolved->cautions));
  auto trace = TraceFile::open(arguments.trace, settings, resumed != nullptr);
  LIMBER_TRY(trace);
  return Prepared{.settings = std::move(settings),
                  .resolved = *std::move(resolved),
                  .first_items = *std::move(items),
                  .worker_program = *std::move(worker_program),
                  .trace = *std::move(trace),
                  .rerun = {.failed = arguments.failed, .from = *from},
                  .now = now,
                  .goal = *goal};
}

Result<Tenancy> create_job(const Arguments& arguments) {
  const auto folder = store::StateFolder::locate(arguments.state).and_then(&store::StateFolder::create_job);
  LIMBER_TRY(folder);
  auto lock = runtime::lock_job(*folder);
  LIMBER_TRY(lock);
  auto journal = store::Journal::create(folder->journal());
  LIMBER_TRY(journal);
  return Tenancy{*folder, *std::move(lock), *std::move(journal)};
}

Result<Tenancy> reopen_job(const Arguments& arguments) {
  const auto folder = arguments.find_job();
  LIMBER_TRY(folder);
  auto lock = runtime::lock_job(*folder);
  LIMBER_TRY(lock);
  const auto loss = store::Journal::repair(folder->journal());
  LIMBER_TRY(loss);
  if (const std::optional<store::Loss>& lost = *loss) {
    // With a new secret, no old worker can report on a step that the journal has forgotten.
    std::error_code ignored;
    fs::remove(folder->worker_ticket(), ignored);
    note(fmt::format(
        "the journal was damaged: {} kept, and {} lost, whose tasks run again; the original is {}",
        count_text(lost->results_kept, "result"),
        lost->results_lost ? count_text(*lost->results_lost) : "an unknown number", lost->original.string()));
  }
  auto journal = store::Journal::open(folder->journal());
  LIMBER_TRY(journal);
  const auto before = journal->status(folder->id);
  LIMBER_TRY(before);
  if (const auto ticket = wire::read_ticket(folder->worker_ticket());
      ticket && before->state == JobState::kRunning && ticket->coordinator_host != wire::host_name()) {
    note(fmt::format("the job was killed on {}; tasks there may run on until their workers' lease ends",
                     printable(ticket->coordinator_host)));
  }
  return Tenancy{*folder, *std::move(lock), *std::move(journal), *before};
}

/// Steps that were finished, and stayed so while a step before them did more work.
std::vector<std::string> outdated_steps(const Job& job, const JobStatus& before, const JobStatus& after) {
  std::map<StepKey, TaskCounts> earlier;
  for (const StepStatus& step : before.steps) {
    earlier[step.key] = step.tasks;
  }
  const auto did_more = [&](StepIndex index) {
    return after.steps[index].tasks.done > earlier[after.steps[index].key].done;
  };
  std::vector<std::string> outdated;
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    if (earlier[after.steps[index].key].done > 0 && after.steps[index].tasks.done > 0 &&
        std::ranges::any_of(job.steps[index].after, did_more)) {
      outdated.push_back(job.steps[index].name);
    }
  }
  return outdated;
}

void note_resumed_goal(const JobStatus& before, const Goal& goal, Time now) {
  if (before.state == JobState::kDone && goal == before.goal) {
    return;
  }
  if (goal.deadline || before.goal.deadline) {
    note(fmt::format(
        "the job has {}{}", deadline_text(goal.deadline, now),
        goal.deadline && *goal.deadline <= now ? "; it goes on, and --deadline sets a new one" : ""));
  }
  if (goal.budget || before.goal.budget) {
    const bool is_bill_open = goal.budget && before.state == JobState::kRunning && before.bill.cost > Money{};
    note(fmt::format("the job has {}{}", budget_text(goal.budget, before.bill.cost),
                     is_bill_open ? ", besides what its workers have cost since the coordinator died" : ""));
  }
}

Result<Exit> coordinate(const Arguments& arguments, Prepared prepared, Tenancy given,
                        const std::optional<Detachment>& detachment) {
  std::optional<Tenancy> tenancy = std::move(given);
  const store::JobFolder folder = tenancy->folder;
  const std::optional<JobStatus> before = tenancy->before;
  const std::shared_ptr<const Job> job = prepared.resolved.job;
  const Time now = prepared.now;
  const Time started = before ? before->started : now;

  const auto output = store::OutputFile::open(folder.output(), store::OutputFile::Access::kAppend);
  LIMBER_TRY(output);
  const auto saved =
      tenancy->journal.save_job(folder.id, *job, prepared.settings, prepared.rerun, now, prepared.goal);
  LIMBER_TRY(saved);
  std::ranges::for_each(prepared.resolved.cautions, note);
  for (const StepIndex step : saved->restarted) {
    note(fmt::format("step {} runs afresh", job->steps[step].name));
  }
  if (before && !arguments.quiet) {
    note_resumed_goal(*before, prepared.goal, now);
  }
  const Site& site = prepared.resolved.site;
  Memory memory(arguments);

  Presenter presenter({.arguments = arguments,
                       .folder = folder,
                       .job = *job,
                       .started = started,
                       .keeps_order = prepared.settings.contains(setting::kKeepOrder),
                       .shows_pools = prepared.settings.contains(setting::kSite),
                       .detachment = detachment},
                      **output, std::move(prepared.trace));
  const auto ending =
      runtime::run_job({.folder = folder,
                        .journal = tenancy->journal,
                        .output = **output,
                        .site = site,
                        .policy = std::move(prepared.resolved.policy),
                        .worker_program = prepared.worker_program,
                        .last_alive = before ? std::optional(before->as_of) : std::nullopt},
                       {.job = {folder.id, job, saved->keys, started, before ? before->elapsed : Duration{},
                                prepared.rerun.failed, prepared.goal, memory.recall(*job, site)},
                        .first_items = std::move(prepared.first_items),
                        .watcher = &presenter,
                        .before = before});
  const bool has_failures = ending && ending->status.tasks().failed > 0;
  const auto failures =
      has_failures ? tenancy->journal.tasks(first_failures(folder.id)) : std::vector<TaskReport>{};
  // The rest of the output may wait for a slow reader, and other commands should not.
  tenancy.reset();
  if (ending) {
    memory.keep(*job, site, ending->experience);
  }
  const Result<> printed = presenter.finish();
  if (std::error_code ignored; !ending && !before) {
    // It never started, as when no port is free, and should not be what `last` means.
    fs::remove_all(folder.path, ignored);
  }
  LIMBER_TRY(ending);

  if (ending->breakdown) {
    return conclude_breakdown(arguments, folder, *ending);
  }
  if (before && !arguments.quiet && ending->status.bill == before->bill &&
      ending->status.tasks().waiting == 0) {
    note("nothing was left to run");
  }
  std::string advice = next_steps(arguments, ending->status, failures.value_or(std::vector<TaskReport>{}));
  for (const std::string& step :
       before ? outdated_steps(*job, *before, ending->status) : std::vector<std::string>{}) {
    advice += fmt::format("  step {} keeps results from before this work; to renew them: {} --from {}\n",
                          step, arguments.advice("resume", folder.id), step);
  }
  return conclude(arguments, ending->status, advice, printed);
}

}  // namespace

Result<Exit> run(const Arguments& arguments) {
  const auto detachment = detach_if_asked(arguments);
  LIMBER_TRY(detachment);
  store::Settings settings = arguments.settings;
  LIMBER_TRY(note_folder(settings));
  find_site(settings);
  auto prepared = prepare(arguments, std::move(settings), nullptr);
  LIMBER_TRY(prepared);
  auto tenancy = create_job(arguments);
  LIMBER_TRY(tenancy);
  return coordinate(arguments, *std::move(prepared), *std::move(tenancy), *detachment);
}

Result<Exit> resume(const Arguments& arguments) {
  const auto detachment = detach_if_asked(arguments);
  LIMBER_TRY(detachment);
  auto tenancy = reopen_job(arguments);
  LIMBER_TRY(tenancy);
  auto settings = tenancy->journal.settings(tenancy->folder.id);
  LIMBER_TRY(settings);
  for (const auto& [key, value] : arguments.settings) {
    std::error_code ignored;
    (*settings)[key] = key == setting::kSite ? fs::absolute(value, ignored).string() : value;
  }
  auto prepared = prepare(arguments, *std::move(settings), &*tenancy);
  LIMBER_TRY(prepared);
  return coordinate(arguments, *std::move(prepared), *std::move(tenancy), *detachment);
}

}  // namespace limber::cli
