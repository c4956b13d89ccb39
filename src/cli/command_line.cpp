#include <fmt/format.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/examples.hpp"
#include "cli/plan.hpp"
#include "cli/settings.hpp"
#include "cli/simulate.hpp"
#include "cli/streams.hpp"

namespace limber::cli {
namespace {

constexpr std::array kLaterCommands{"report", "profile", "advise", "place", "history", "policy",
                                    "pools",  "server",  "submit", "wait",  "emit"};
constexpr std::array kLaterOptions{"--on", "--sla"};

class Parser {
 public:
  explicit Parser(Arguments& arguments)
      : arguments_(arguments),
        app_("Limber runs batch work on just as many machines as it needs.", "limber") {
    app_.set_version_flag("--version", "limber " LIMBER_VERSION);
    app_.footer(kExamples);
    app_.allow_extras();
    app_.require_subcommand(0, 1);
    app_.option_defaults()->take_last();
    app_.get_formatter()->column_width(26);

    CLI::App& run = add_command("run", "Run a job file, or a command for each item", kRunExamples, cli::run);
    add_setting(run, "JOB.yaml", setting::kJobFile, "", "A job file; or give a command after --");
    add_setting(run, "--each-line", setting::kEachLine, "FILE", "One item a line; - is standard input");
    add_switch(run, "-0,--null", setting::kNull, "Items of --each-line end with NUL, as from find -print0");
    add_setting(run, "--array", setting::kArray, "RANGE", "Numbers as items: 1-1000, 0-100:5, 001-100");
    add_setting(run, "--commands", setting::kCommands, "FILE",
                "One shell command a line; - is standard input");
    add_running_options(run);

    CLI::App& resume =
        add_job_command("resume", "Go on with a job, keeping what is finished", kResumeExamples, cli::resume);
    resume.add_flag("--failed", arguments_.failed, "Also run failed and skipped tasks");
    resume.add_option("--from", arguments_.from, "Run this step afresh, and all that depends on it")
        ->type_name("STEP");
    add_running_options(resume);

    add_selection(add_job_command("status", "Show how a job is doing", kStatusExamples, cli::status));
    add_selection(add_job_command("logs", "Print what a job's tasks printed", kLogsExamples, cli::logs));
    add_job_command("cancel", "Stop a job and its workers now", "Example:\n  limber cancel 7", cli::cancel);
    add_selection(
        add_job_command("why", "Explain each change of size, or why a task waits", kWhyExamples, cli::why));

    CLI::App& set =
        add_job_command("set", "Change a running job's deadline, budget or pools", kSetExamples, cli::set);
    add_goal_options(set);
    set.add_option("--max", arguments_.max, "At most N workers in that pool")
        ->type_name("POOL=N")
        ->allow_extra_args(false)
        ->take_all();

    add_rehearsal("plan", "Show time against cost, and the plan that a job would follow", kPlanExamples,
                  cli::plan, "JOB.yaml", "A job file, or a WfFormat record (.json)");

    CLI::App& simulate =
        add_rehearsal("simulate", "Make the same decisions in virtual time", kSimulateExamples, cli::simulate,
                      "WORKLOAD", "A job file, a WfFormat record (.json) or a batch log (.swf)");
    add_policy_option(simulate);
    add_setting(simulate, "--compare", setting::kCompare, "P,P", "Also simulate these policies");
    add_setting(simulate, "--seed", setting::kSeed, "N", "Picks the durations and the pools' luck");
    add_failure_options(simulate);
    add_trace_option(simulate);
  }

  Result<Exit> parse_and_run(std::vector<std::string> words, bool has_command) {
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return Exit::kDone;
    } catch (const CLI::ParseError& error) {
      return fail(error.what(), fmt::format("see `{} --help`", program()));
    }
    LIMBER_TRY(refuse_leftovers());
    if (app_.get_subcommands().empty()) {
      tell(app_.help());
      return Exit::kBadInput;
    }
    const CLI::App* command = app_.get_subcommands().front();
    if (has_command && command->get_name() != "run") {
      return fail(fmt::format("`{}` takes no command after --", program()));
    }
    for (const char* source : {"--each-line", "--array", "--commands"}) {
      if (command->get_name() == "run" && command->count(source) > 1) {
        return fail(fmt::format("{} is given twice", source), "give it once; several ::: multiply");
      }
    }
    if ((command->get_name() == "plan" || command->get_name() == "simulate") &&
        !arguments_.settings.contains(setting::kJobFile)) {
      return fail(fmt::format("`{}` needs a file", program()), fmt::format("as in `{} job.yaml`", program()));
    }
    return actions_.at(command->get_name())(arguments_);
  }

 private:
  using Action = Result<Exit> (*)(const Arguments&);

  CLI::App& add_command(const std::string& name, const char* purpose, const char* examples, Action action) {
    actions_[name] = action;
    CLI::App& command = *app_.add_subcommand(name, purpose)->footer(examples);
    command.add_flag("--json", arguments_.json,
                     "Print one JSON object, and nothing else, on standard output");
    command
        .add_option("--state", arguments_.state,
                    "Where jobs are kept; else LIMBER_STATE, else ~/.local/state/limber")
        ->type_name("DIR");
    return command;
  }

  CLI::App& add_job_command(const std::string& name, const char* purpose, const char* examples,
                            Action action) {
    CLI::App& command = add_command(name, purpose, examples, action);
    command.add_option("JOB", arguments_.job, "A job's id, or `last` (the default)")->type_name("");
    return command;
  }

  CLI::App& add_rehearsal(const std::string& name, const char* purpose, const char* examples, Action action,
                          const char* workload, const char* help) {
    CLI::App& command = add_command(name, purpose, examples, action);
    add_setting(command, workload, setting::kJobFile, "", help);
    add_sizing_options(command);
    add_setting(command, "--earlier", setting::kEarlier, "FILE",
                "An earlier record of the same workload, to learn from");
    return command;
  }

  void add_setting(CLI::App& command, const char* flags, const char* key, const char* value,
                   const char* help) {
    const auto keep = [this, key](const std::string& text) { arguments_.settings[key] = text; };
    command.add_option_function<std::string>(flags, keep, help)->type_name(value);
  }

  void add_switch(CLI::App& command, const char* flags, const char* key, const char* help) {
    command.add_flag_callback(
        flags, [this, key] { arguments_.settings[key] = "yes"; }, help);
  }

  void add_goal_options(CLI::App& command) {
    add_setting(command, "--deadline", setting::kDeadline, "D",
                "End within this long (2h), or by then (6pm, 2027-03-04 18:00); or none");
    add_setting(command, "--budget", setting::kBudget, "N",
                "Never spend more than this on the whole job; or none");
  }

  void add_sizing_options(CLI::App& command) {
    add_setting(command, "-j,--jobs", setting::kJobs, "N",
                "At most N tasks at once; with no site file, N local slots");
    add_goal_options(command);
    add_setting(command, "--site", setting::kSite, "FILE",
                "The pools to use; else limber.site.yaml, else the local cores");
  }

  void add_policy_option(CLI::App& command) {
    add_setting(command, "--policy", setting::kPolicy, "P",
                "auto (the default), queue, queue:idle=30s or fixed:N");
  }

  void add_failure_options(CLI::App& command) {
    add_setting(command, "--retries", setting::kRetries, "N", "Run a failed task up to N more times");
    add_setting(command, "--timeout", setting::kTimeout, "D",
                "Stop and fail a task after this long: 90s, 1h30m");
    add_setting(command, "--halt", setting::kHalt, "N", "Start nothing new after N failures");
  }

  void add_trace_option(CLI::App& command) {
    command.add_option("--trace", arguments_.trace, "Write every event as a line of JSON")->type_name("FILE");
  }

  void add_running_options(CLI::App& command) {
    add_sizing_options(command);
    add_policy_option(command);
    add_failure_options(command);
    add_setting(command, "--max-output", setting::kMaxOutput, "SIZE",
                "Keep this much of each task's streams (64M)");
    add_switch(command, "-k,--keep-order", setting::kKeepOrder, "Print output in item order");
    command.add_flag("--detach", arguments_.detach, "Run in the background, and outlive the login");
    add_trace_option(command);
    command.add_flag("-q,--quiet", arguments_.quiet, "Say only what went wrong");
  }

  void add_selection(CLI::App& command) {
    command.add_flag("--failed", arguments_.failed, "Only tasks that failed");
    command.add_option("--task", arguments_.task, "Only this task, such as dock[12], or this step's")
        ->type_name("ID");
  }

  std::string program() const {
    return app_.get_subcommands().empty() ? "limber" : "limber " + app_.get_subcommands().front()->get_name();
  }

  Result<> refuse_leftovers() const {
    const std::vector<std::string> leftovers = app_.remaining(true);
    if (leftovers.empty()) {
      return {};
    }
    const std::string& word = leftovers.front();
    const std::string option = word.substr(0, word.find('='));
    const CLI::App& command = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
    const bool lacks_command = &command == &app_;
    const auto advise = [&](const std::vector<std::string>& known) {
      const std::string near = suggestion(option, known);
      return near.empty() ? fmt::format("see `{} --help`", program()) : near;
    };

    if (std::ranges::count(kLaterOptions, option) > 0 ||
        (lacks_command && std::ranges::count(kLaterCommands, word) > 0)) {
      return fail(fmt::format("`{}` is not supported yet", option));
    }
    if (!lacks_command && !app_.remaining().empty() && word.starts_with('-')) {
      return fail(fmt::format("{} stands before the command", printable(option)),
                  fmt::format("put options after `{}`", program()));
    }
    if (command.get_name() == "run" && (!word.starts_with('-') || std::ranges::count(leftovers, ":::") > 0)) {
      return fail(fmt::format(R"(unexpected "{}")", printable(word)),
                  "give one job file, or put the command after --, as in `limber run -- gzip {} ::: *.txt`");
    }
    std::vector<std::string> known;
    if (word.starts_with('-')) {
      for (const CLI::Option* defined : command.get_options()) {
        known.push_back(defined->get_name());
      }
      return fail(fmt::format("`{}` has no option {}", program(), printable(option)), advise(known));
    }
    if (!lacks_command) {
      return fail(fmt::format(R"(unexpected "{}")", printable(word)), advise({}));
    }
    for (const auto& [name, action] : actions_) {
      known.push_back(name);
    }
    return fail(fmt::format(R"(there is no command "{}")", printable(word)), advise(known));
  }

  Arguments& arguments_;
  CLI::App app_;
  std::map<std::string, Action> actions_;
};

}  // namespace

Exit run_command_line(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.front() = "--help";
    std::ranges::reverse(words);
  }
  Arguments arguments;
  const auto dashes = std::ranges::find(words, "--");
  const bool has_command = dashes != words.end();
  if (has_command) {
    arguments.settings[setting::kWords] = join_words({dashes + 1, words.end()});
    words.erase(dashes, words.end());
  }
  const Result<Exit> exit = Parser(arguments).parse_and_run(std::move(words), has_command);
  if (!exit) {
    complain(exit.error());
  }
  return exit.value_or(Exit::kBadInput);
}

}  // namespace limber::cli
