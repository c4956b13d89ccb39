// `limber status`, `limber logs` and `limber cancel`.

#include <fmt/format.h>
#include <unistd.h>

#include "cli/closing.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/selection.hpp"
#include "cli/streams.hpp"
#include "cli/wording.hpp"
#include "formats/summary_json.hpp"
#include "model/quantities.hpp"
#include "runtime/job_client.hpp"

namespace limber::cli {
namespace {

Result<> print(std::string_view text) {
  return write_all(STDOUT_FILENO, text);
}

/// Prints what `render` makes of each selected task: as lines, or as the list `key` of the JSON `object`.
Result<> list_tasks(const runtime::JobClient& client, const TaskQuery& query,
                    std::optional<std::string> object,
                    const std::function<Result<std::string>(const TaskReport&)>& render) {
  bool is_first = true;
  LIMBER_TRY(client.each_task(query, [&](const TaskReport& task) {
    return render(task).and_then([&](const std::string& text) {
      const bool opens = std::exchange(is_first, false);
      if (!object) {
        return print(text);
      }
      return print((opens ? *object : ",") + text);
    });
  }));
  if (is_first && query.position && !query.failed_only) {
    tell(fmt::format("limber: {} has not ended yet\n", task_name(query.step, *query.position)));
  }
  return object ? print((is_first ? *object : "") + "]}\n") : Result<>();
}

/// A JSON object, opened again for a last member that is a list.
std::string with_open_list(std::string object, std::string_view key) {
  object.pop_back();
  return fmt::format(R"({},"{}":[)", object, key);
}

Result<std::string> output_json(const store::OutputFile& file, const TaskReport& task) {
  const Output& output = task.attempt.outcome.output;
  std::string both;
  LIMBER_TRY(file.read(output.offset, output.size(), [&](std::string_view piece) {
    both += piece;
    return Result<>();
  }));
  return formats::task_json(task, {{both.substr(0, output.stdout_size), both.substr(output.stdout_size)}});
}

}  // namespace

Result<Exit> status(const Arguments& arguments) {
  const auto folder = arguments.find_job();
  LIMBER_TRY(folder);
  const runtime::JobClient client(*folder);
  const auto status = client.status();
  LIMBER_TRY(status);
  const bool is_running = status->state == JobState::kRunning;
  const std::string ticket = folder->worker_ticket();
  const std::string summary =
      formats::summary_json(*status, is_running ? std::optional(ticket) : std::nullopt);

  if (arguments.failed || !arguments.task.empty()) {
    const auto query = selection(arguments, *status);
    LIMBER_TRY(query);
    const auto object = arguments.json ? std::optional(with_open_list(summary, "selected")) : std::nullopt;
    return exit_after(list_tasks(client, *query, object, [&](const TaskReport& task) {
      return arguments.json ? formats::task_json(task) : task_text(task) + "\n";
    }));
  }
  if (arguments.json) {
    return print_and_exit(summary + "\n");
  }
  const auto failures =
      status->tasks().failed > 0 ? client.tasks(first_failures(status->id)) : std::vector<TaskReport>{};
  LIMBER_TRY(failures);
  const std::string invitation =
      fmt::format("  to add a worker by hand: limber-worker --ticket {}\n", shell_word(ticket));
  return exit_after(print(status_text(*status) + next_steps(arguments, *status, *failures) +
                          (is_running ? invitation : "")));
}

Result<Exit> logs(const Arguments& arguments) {
  const auto folder = arguments.find_job();
  LIMBER_TRY(folder);
  const runtime::JobClient client(*folder);
  auto query =
      client.status().and_then([&](const JobStatus& status) { return selection(arguments, status); });
  LIMBER_TRY(query);
  query->skip_silent = !query->position;
  const auto file = store::OutputFile::open(folder->output(), store::OutputFile::Access::kRead);
  LIMBER_TRY(file);

  if (arguments.json) {
    const std::string object = with_open_list(fmt::format(R"({{"job":"{}"}})", number(folder->id)), "tasks");
    return exit_after(list_tasks(client, *query, object,
                                 [&](const TaskReport& task) { return output_json(**file, task); }));
  }
  bool is_mid_line = false;
  return exit_after(list_tasks(client, *query, std::nullopt, [&](const TaskReport& task) {
    // On standard error, so that standard output is just what the tasks wrote there.
    const Outcome& outcome = task.attempt.outcome;
    if (!query->position || !outcome.ok()) {
      tell(fmt::format("{}==> {}{}\n", is_mid_line ? "\n" : "",
                       task_label(task.step, task.position, task.item),
                       outcome.ok() ? "" : ": " + to_text(outcome)));
    }
    return print_output(**file, outcome.output).map([&](bool left_open) {
      is_mid_line = left_open;
      return std::string();
    });
  }));
}

Result<Exit> cancel(const Arguments& arguments) {
  const auto folder = arguments.find_job();
  LIMBER_TRY(folder);
  const auto status = runtime::JobClient(*folder).cancel();
  LIMBER_TRY(status);
  tell(fmt::format("limber: {}{}\n",
                   status->state == JobState::kCancelled ? "" : "nothing to cancel: ", headline(*status)));
  return exit_after(print(arguments.json ? formats::summary_json(*status) + "\n" : ""));
}

}  // namespace limber::cli
