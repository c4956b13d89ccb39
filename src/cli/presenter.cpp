#include "cli/presenter.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/streams.hpp"
#include "cli/wording.hpp"
#include "formats/summary_json.hpp"
#include "model/quantities.hpp"

namespace limber::cli {
namespace {

constexpr Duration kPlainLineGap = 10s;
constexpr Duration kResizeWindow = 500ms;

bool can_draw_bar() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

/// A job that was put in the background must not draw over the prompt.
bool is_in_foreground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground < 0 || foreground == getpgrp();
}

/// One less than the terminal has, since writing in the last one can wrap the line.
std::size_t usable_columns() {
  winsize size{};
  return (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80) - 1;
}

}  // namespace

Presenter::Presenter(Setting setting, const store::OutputFile& output, TraceFile trace)
    : setting_(std::move(setting)),
      trace_(std::move(trace)),
      console_(output),
      has_bar_(!setting_.arguments.quiet && !setting_.detachment && can_draw_bar()) {}

void Presenter::on_started(const JobStatus& status) {
  next_plain_line_ = status.as_of + kPlainLineGap;
  // A job that its budget stops at once ends in the foreground, where the reason is seen.
  if (!setting_.detachment || status.state == JobState::kOverBudget) {
    return;
  }
  const Arguments& arguments = setting_.arguments;
  remark(fmt::format("limber: job {} runs in the background; see `{}`", number(status.id),
                     arguments.advice("status", status.id)));
  console_.flush();
  write_all(STDOUT_FILENO, (arguments.json ? formats::summary_json(status, setting_.folder.worker_ticket())
                                           : std::to_string(number(status.id))) +
                               "\n");
  setting_.detachment->let_go(setting_.folder.coordinator_log());
}

void Presenter::on_notice(Time when, const Notice& notice) {
  trace_.write(when - setting_.started, notice, setting_.job);
  if (const auto* resized = std::get_if<notice::PoolResized>(&notice)) {
    if (setting_.shows_pools || resized->pool == kManualPool) {
      note_resize(when, *resized);
    }
  } else if (const auto* ended = std::get_if<notice::WorkerEnded>(&notice);
             ended != nullptr && !ended->released) {
    say_resize();
    remark(fmt::format("limber: worker {} was lost: {}", worker_name(ended->worker), ended->why));
  } else if (const auto* warning = std::get_if<notice::Warning>(&notice)) {
    console_.say("limber: " + warning->text);
  }
}

void Presenter::on_recorded(const std::vector<runtime::NotableAttempt>& attempts, TaskRef first_unsettled) {
  for (const runtime::NotableAttempt& notable : attempts) {
    const AttemptRecord& attempt = notable.attempt;
    if (attempt.verdict == Verdict::kDone || attempt.verdict == Verdict::kFailed) {
      if (setting_.keeps_order) {
        held_back_.emplace(notable.task, notable);
      } else {
        present(notable);
      }
    } else if (attempt.verdict == Verdict::kRetry || attempt.outcome.ending == Ending::kOutOfMemory) {
      const std::string more =
          attempt.verdict == Verdict::kRetry ? "" : " with " + size_text(attempt.raised_memory);
      remark(fmt::format(
          "limber: {} runs again{}: {}",
          task_label(setting_.job.steps[notable.task.step].name, notable.task.position, notable.item), more,
          to_text(attempt.outcome)));
    }
  }
  while (!held_back_.empty() && held_back_.begin()->first < first_unsettled) {
    present(held_back_.extract(held_back_.begin()).mapped());
  }
}

bool Presenter::on_progress(const JobStatus& status) {
  if (const auto flushed = trace_.flush(); !flushed) {
    console_.say("limber: " + flushed.error().cause);
  }
  if (resize_ && status.as_of >= resize_->first + kResizeWindow) {
    say_resize();
  }
  if (has_bar_) {
    console_.show_bar(is_in_foreground() ? progress_bar(status, usable_columns()) : "");
  } else if (status.as_of >= next_plain_line_) {
    next_plain_line_ = status.as_of + std::max(kPlainLineGap, status.elapsed / 20);
    if (std::string line = progress_text(status); line != std::exchange(last_plain_line_, line)) {
      remark(fmt::format("limber: job {}: {}", number(status.id), line));
    }
  }
  return !console_.problem();
}

void Presenter::on_interrupted(bool at_once, const JobStatus& status) {
  const std::int64_t count = status.tasks().running;
  const std::string running = count_text(count, "running task");
  if (count == 0) {
    console_.say("limber: starting nothing new");
  } else if (at_once) {
    console_.say("limber: stopping " + running);
  } else {
    console_.say(fmt::format("limber: starting nothing new, and waiting for {}; Ctrl-C again stops {} now",
                             running, count == 1 ? "it" : "them"));
  }
}

Result<> Presenter::finish() {
  say_resize();
  for (const auto& [task, notable] : std::exchange(held_back_, {})) {
    present(notable);
  }
  if (const auto flushed = trace_.flush(); !flushed) {
    console_.say("limber: " + flushed.error().cause);
  }
  console_.show_bar("");
  console_.end_line();
  console_.flush();
  const auto problem = console_.problem();
  return problem ? Result<>(fail(*problem)) : Result<>();
}

void Presenter::remark(std::string line) {
  if (!setting_.arguments.quiet) {
    console_.say(std::move(line));
  }
}

void Presenter::note_resize(Time when, const notice::PoolResized& resized) {
  if (resize_ && resize_->second.pool == resized.pool && resize_->second.why == resized.why) {
    resize_->second.change += resized.change;
    resize_->second.size = resized.size;
    return;
  }
  say_resize();
  resize_ = {when, resized};
}

void Presenter::say_resize() {
  if (const auto pending = std::exchange(resize_, std::nullopt)) {
    const auto& [when, resized] = *pending;
    remark(fmt::format("{}  {}   {}", clock_text(when, when),
                       resize_text({.pool = resized.pool, .change = resized.change, .size = resized.size}),
                       resized.why));
  }
}

void Presenter::present(const runtime::NotableAttempt& notable) {
  const Outcome& outcome = notable.attempt.outcome;
  const Step& step = setting_.job.steps[notable.task.step];
  if (outcome.output.size() > 0 && !setting_.arguments.json && !setting_.detachment) {
    console_.print(outcome.output);
  }
  if (outcome.output.cut) {
    console_.say(fmt::format(
        "limber: {} printed more than {}, so its output is cut; raise --max-output, or send it to a file",
        task_name(step.name, notable.task.position), size_text(step.recipe.max_output)));
  }
  if (!outcome.ok()) {
    console_.say(fmt::format("limber: {} failed: {}",
                             task_label(step.name, notable.task.position, notable.item), to_text(outcome)));
  }
}

}  // namespace limber::cli
