#include "providers/local_provider.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

namespace limber::providers {
namespace {

/// A worker that is told to end stops its tasks first. Past this it is killed, and they die with it.
constexpr auto kEndGrace = 4s;

std::string milliseconds(Duration duration) {
  return fmt::format("{}ms", std::chrono::ceil<std::chrono::milliseconds>(duration).count());
}

template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::vector<std::string> read_proc(pid_t pid, std::string_view name, char separator) {
  std::ifstream file(fmt::format("/proc/{}/{}", pid, name));
  std::vector<std::string> parts;
  for (std::string part; std::getline(file, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

/// Nothing for a process that has ended. proc(5) numbers the fields; the name before them may hold anything.
std::optional<std::string> provider_id_of(pid_t pid) {
  constexpr int kStateField = 3;
  constexpr int kStartTimeField = 22;
  const std::vector<std::string> parts = read_proc(pid, "stat", ')');
  std::istringstream fields(parts.empty() ? "" : parts.back());
  std::string field;
  for (int index = kStateField; fields >> field; ++index) {
    if (index == kStateField && (field == "Z" || field == "X")) {
      break;
    }
    if (index == kStartTimeField) {
      return fmt::format("{}:{}", pid, field);
    }
  }
  return std::nullopt;
}

/// Returns 0 or an error number.
int spawn_detached(std::vector<std::string> arguments, const std::filesystem::path& log, pid_t& pid) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) {
    argv.push_back(argument.data());
  }
  argv.push_back(nullptr);

  // It must not hold the pipes of whoever started Limber, who would otherwise wait for it after a crash.
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawn(&pid, argv.front(), &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

void LocalProvider::launch(WorkerId worker, const MachineType& type,
                           std::function<void(LaunchResult)> answer) {
  std::vector<std::string> arguments = tags();
  arguments.insert(arguments.begin(), context_.worker_program);
  arguments.insert(arguments.end(), {worker_name(worker), "--cpus", std::to_string(type.size.cpus),
                                     "--memory", std::to_string(type.size.memory), "--lease",
                                     milliseconds(pool_.lease), "--boot-delay", milliseconds(pool_.boot)});
  if (pool_.walltime) {
    arguments.insert(arguments.end(), {"--walltime", milliseconds(*pool_.walltime)});
  }
  pid_t pid = 0;
  if (const int error = spawn_detached(std::move(arguments), context_.worker_log, pid); error != 0) {
    answer(launch::Refused{
        fmt::format("cannot start {}: {}", context_.worker_program.string(), std::strerror(error))});
    return;
  }
  const std::string provider_id = provider_id_of(pid).value_or(std::to_string(pid));
  processes_[provider_id] = {.worker = worker, .pid = pid, .is_child = true};
  answer(launch::Accepted{provider_id});
}

void LocalProvider::list(std::function<void(Inventory)> answer) {
  has_searched_ = has_searched_ || find_earlier_workers();
  std::erase_if(processes_, [](const auto& entry) { return !is_alive(entry.first, entry.second); });
  Inventory inventory{.complete = has_searched_};
  for (const auto& [provider_id, process] : processes_) {
    inventory.machines.push_back({process.worker, provider_id});
  }
  answer(std::move(inventory));
}

void LocalProvider::terminate(const std::vector<std::string>& provider_ids,
                              std::function<void(Result<>)> answer) {
  const auto now = std::chrono::steady_clock::now();
  Result<> result;
  for (const std::string& provider_id : provider_ids) {
    const auto found = processes_.find(provider_id);
    if (found == processes_.end()) {
      continue;
    }
    Process& process = found->second;
    if (!is_alive(provider_id, process)) {
      processes_.erase(found);
      continue;
    }
    process.told_to_end = process.told_to_end.value_or(now);
    if (kill(process.pid, now - *process.told_to_end < kEndGrace ? SIGTERM : SIGKILL) != 0 &&
        errno != ESRCH) {
      result = fail(fmt::format("cannot signal process {}: {}", process.pid, std::strerror(errno)));
    }
  }
  answer(result);
}

/// The arguments that come between the program and the worker's name.
std::vector<std::string> LocalProvider::tags() const {
  return {"--ticket", context_.ticket, "--pool=" + pool_.name, "--id"};
}

bool LocalProvider::find_earlier_workers() {
  const std::vector<std::string> ours = tags();
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const auto pid = to_number<pid_t>(entry->path().filename().native());
    // A task that is just being started still has its worker's arguments, but leads no session.
    struct stat owner {};
    if (!pid || getsid(*pid) != *pid || stat(entry->path().c_str(), &owner) != 0 ||
        owner.st_uid != geteuid()) {
      continue;
    }
    const std::vector<std::string> arguments = read_proc(*pid, "cmdline", '\0');
    if (arguments.size() < ours.size() + 2 || !std::equal(ours.begin(), ours.end(), arguments.begin() + 1)) {
      continue;
    }
    const std::string_view name = arguments[ours.size() + 1];
    const auto worker = name.starts_with('w') ? to_number<std::uint32_t>(name.substr(1)) : std::nullopt;
    if (const auto provider_id = provider_id_of(*pid); worker && provider_id) {
      processes_.try_emplace(*provider_id, Process{.worker = WorkerId{*worker}, .pid = *pid});
    }
  }
  return !error;
}

bool LocalProvider::is_alive(const std::string& provider_id, const Process& process) {
  return process.is_child ? waitpid(process.pid, nullptr, WNOHANG) == 0
                          : provider_id_of(process.pid) == provider_id;
}

}  // namespace limber::providers
