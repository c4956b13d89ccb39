#include "worker/command_line.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <optional>

#include "model/limits.hpp"
#include "model/quantities.hpp"
#include "wire/machine.hpp"
#include "wire/ticket.hpp"
#include "worker/worker.hpp"

namespace limber::worker {
namespace {

constexpr int kLeaseRanOut = 1;
constexpr int kBadUsage = 2;

constexpr const char* kFooter = R"(Example:
  limber-worker --ticket /path/to/ticket --cpus 4

`limber status` prints the path of a running job's ticket.

Exit status: 0 ended in good order; 1 the lease ran out; 2 bad usage.)";

void say(const std::string& message) {
  std::cerr << "limber-worker: " + message + '\n';
}

Result<WorkerId> parse_worker_id(std::string_view text) {
  const auto id =
      parse_count(text.starts_with('w') ? text.substr(1) : "", 1, std::numeric_limits<std::uint32_t>::max());
  if (!id) {
    return fail('"' + printable(text) + "\" is not the id of a worker", "write one such as w3");
  }
  return static_cast<WorkerId>(*id);
}

Result<int> parse_cpus(std::string_view text) {
  return parse_count(text, 1, limits::kCpus).map([](std::int64_t cpus) { return static_cast<int>(cpus); });
}

template <typename T, Result<T> (*kParse)(std::string_view)>
Result<T> above_zero(std::string_view text) {
  auto value = kParse(text);
  return value && *value == T{} ? fail("it must be above zero") : value;
}

template <typename Target, typename Parse>
void add_option(CLI::App& app, const char* name, const char* type, const char* help, Target& target,
                Parse parse) {
  const auto set = [name, &target, parse](const std::string& text) {
    const auto value = parse(text);
    if (!value) {
      throw CLI::ValidationError(name, to_text(value.error()));
    }
    target = *value;
  };
  app.add_option_function<std::string>(name, set, help)->type_name(type);
}

/// Gives an exit status if there is nothing more to do.
std::optional<int> read_arguments(int argc, const char* const* argv, Settings& settings) {
  CLI::App app("Joins a Limber job and runs its tasks. Providers start it; it can also be started by hand.",
               "limber-worker");
  app.footer(kFooter);
  app.set_version_flag("--version", "limber-worker " LIMBER_VERSION);
  app.add_option_function<std::string>(
         "--ticket", [&](const std::string& file) { settings.ticket = file; },
         "Says where the coordinator is, and holds its secret")
      ->type_name("FILE")
      ->required();
  report::Hello& identity = settings.pilot.identity;
  add_option(app, "--id", "wN", "Given by a provider; leave it out by hand", identity.worker,
             parse_worker_id);
  // Hidden, and not used here: the local provider finds its workers again by their arguments.
  app.add_option("--pool")->group("");
  add_option(app, "--cpus", "N", "What it offers (default: all that it may use)", identity.size.cpus,
             parse_cpus);
  add_option(app, "--memory", "SIZE", "Likewise, such as 8G", identity.size.memory,
             above_zero<Bytes, parse_size>);
  add_option(app, "--lease", "DURATION",
             "End if the coordinator cannot be joined for this long (default: 5m)", settings.pilot.lease,
             above_zero<Duration, parse_duration>);
  add_option(app, "--boot-delay", "DURATION", "Wait this long before joining", settings.pilot.boot_delay,
             parse_duration);
  add_option(app, "--walltime", "DURATION",
             "Be gone this long after joining; tasks are signalled shortly before", settings.pilot.walltime,
             above_zero<Duration, parse_duration>);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ParseError& error) {
    say(std::string(error.what()) + "\nsee limber-worker --help");
    return kBadUsage;
  }
  return std::nullopt;
}

void fill_in_defaults(Settings& settings) {
  report::Hello& identity = settings.pilot.identity;
  identity.instance = wire::random_token();
  identity.host = wire::host_name();
  if (identity.size.cpus == 0 || identity.size.memory == 0) {
    const Resources usable = wire::offered_resources();
    identity.size.cpus = identity.size.cpus > 0 ? identity.size.cpus : usable.cpus;
    identity.size.memory = identity.size.memory > 0 ? identity.size.memory : usable.memory;
  }
  const char* temporary = std::getenv("TMPDIR");
  settings.spill_folder = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
}

/// Else a pipe could take the number of a standard stream.
void open_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
}

/// Tasks inherit the limit, so it is raised no further than needed.
void allow_descriptors_for(int tasks) {
  constexpr rlim_t kPerTask = 3;
  constexpr rlim_t kSpare = 128;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp(kPerTask * tasks + kSpare, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  open_standard_streams();
  Settings settings;
  if (const auto status = read_arguments(argc, argv, settings)) {
    return *status;
  }
  const auto ticket = wire::read_ticket(settings.ticket);
  if (!ticket) {
    say(to_text(ticket.error()));
    return kBadUsage;
  }
  fill_in_defaults(settings);

  const report::Hello& identity = settings.pilot.identity;
  const bool by_hand = !identity.worker;
  if (by_hand) {
    settings.on_joined = [&](WorkerId id) {
      say("joined the coordinator on " + printable(ticket->coordinator_host) + " as " + worker_name(id) +
          ", with " + count_text(identity.size.cpus, "cpu") + " and " + size_text(identity.size.memory) +
          " of memory");
    };
  }
  allow_descriptors_for(identity.size.cpus);
  // Failed writes are handled where they happen.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const pilot::Exit exit = run(settings);
  if (by_hand || !exit.orderly) {
    say((by_hand ? "" : worker_name(*identity.worker) + " ") + "ended: " + exit.why);
  }
  return exit.orderly ? 0 : kLeaseRanOut;
}

}  // namespace limber::worker
