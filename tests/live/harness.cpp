#include "harness.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace limber::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kPatience = 60s;
constexpr int kSignalledExit = 128;

constexpr std::string_view kHold = R"(#!/bin/sh
echo "+$1" >> "$HOME/record"
until [ -e "$HOME/release-" ] || [ -e "$HOME/release-$1" ] || [ ! -d "$HOME" ]; do sleep 0.02; done
echo "-$1" >> "$HOME/record"
)";

constexpr std::string_view kNote = R"(#!/bin/sh
printf '+%s\n-%s\n' "$1" "$1" >> "$HOME/record"
)";

bool eventually(const std::function<bool()>& holds) {
  const auto give_up_at = std::chrono::steady_clock::now() + kPatience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > give_up_at) {
      return false;
    }
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

/// Empty for a process that has ended, or is another user's.
std::string proc_file(pid_t pid, const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + std::to_string(pid) + "/" + name).rdbuf();
  return text.str();
}

std::vector<char*> pointers_to(Lines& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn_shell(const std::string& command, Lines environment, const posix_spawn_file_actions_t& files) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  Lines words{"sh", "-c", command};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, "/bin/sh", &files, &attributes, pointers_to(words).data(),
                                pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), command);
  }
  return pid;
}

}  // namespace

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

Lines sorted(Lines lines) {
  // Shorter first, so that numbers come in their own order.
  std::ranges::sort(lines, {}, [](const std::string& line) { return std::pair(line.size(), line); });
  return lines;
}

Lines numbers(int first, int last) {
  Lines lines;
  for (int number = first; number <= last; ++number) {
    lines.push_back(std::to_string(number));
  }
  return lines;
}

Lines column(const std::vector<Json>& objects, const std::string& key) {
  Lines values;
  for (const Json& object : objects) {
    const Json& value = object.at(key);
    values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  return values;
}

std::string tally(const Json& summary) {
  std::string counts;
  int sum = 0;
  for (const char* state : {"done", "failed", "skipped", "running", "waiting"}) {
    const int count = summary.at("tasks").at(state);
    counts += count == 0 ? "" : (sum == 0 ? " " : ", ") + std::to_string(count) + " " + state;
    sum += count;
  }
  EXPECT_EQ(summary.at("tasks").at("total"), sum);
  return summary.at("state").get<std::string>() + ":" + counts;
}

void await(const std::string& what, const std::function<bool()>& holds) {
  if (!eventually(holds)) {
    throw std::runtime_error("waited in vain for " + what);
  }
}

Json Ran::json() const {
  if (!Json::accept(out)) {
    throw std::runtime_error("standard output is not JSON: " + out + "\nstandard error: " + err);
  }
  return Json::parse(out);
}

Process::Process(const std::string& command, const fs::path& folder, Lines environment, Streams streams)
    : command_(command) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  if (streams == Streams::kTerminal) {
    terminal_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (terminal_ < 0 || unlockpt(terminal_) != 0) {
      throw std::system_error(errno, std::generic_category(), "no terminal");
    }
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, ptsname(terminal_), O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, streams_.write("out", "").c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, streams_.write("err", "").c_str(), O_WRONLY, 0);
  }
  pid_ = spawn_shell(command, std::move(environment), files);
  posix_spawn_file_actions_destroy(&files);
}

Process::~Process() {
  if (!has_ended()) {
    ADD_FAILURE() << "still running: " << command_ << "\n" << err();
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  if (terminal_ >= 0) {
    close(terminal_);
  }
}

void Process::signal(int number) const {
  ASSERT_FALSE(status_) << command_;
  kill(pid_, number);
}

void Process::type(std::string_view keys) const {
  ASSERT_EQ(::write(terminal_, keys.data(), keys.size()), std::ssize(keys));
}

std::string Process::err() {
  if (terminal_ < 0) {
    return streams_.read("err");
  }
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = ::read(terminal_, piece.data(), piece.size())) > 0;) {
    shown_.append(piece.data(), size);
  }
  return shown_;
}

void Process::await_message(const std::string& text) {
  const auto has_said_it = [&] { return err().find(text) != std::string::npos; };
  eventually([&] { return has_ended() || has_said_it(); });
  if (!has_said_it()) {
    throw std::runtime_error(command_ + " never said \"" + text + "\", but:\n" + err());
  }
}

Ran Process::wait() {
  await("the end of " + command_, [&] {
    // A terminal that nobody reads fills up.
    if (terminal_ >= 0) {
      err();
    }
    return has_ended();
  });
  return {status_.value(), streams_.read("out"), err()};
}

void Process::crash() {
  signal(SIGKILL);
  EXPECT_EQ(wait().status, kSignalledExit + SIGKILL) << err();
}

bool Process::has_ended() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalledExit + WTERMSIG(status);
  }
  return status_.has_value();
}

Live::Live() {
  fs::create_directory(home_ / "work");
  fs::permissions(home_.write("bin/hold", kHold), fs::perms::owner_all);
  fs::permissions(home_.write("bin/note", kNote), fs::perms::owner_all);
}

void Live::TearDown() {
  children_.clear();
  if (!HasFailure()) {
    eventually([&] { return processes().empty(); });
  }
  for (const pid_t pid : processes()) {
    std::string command = proc_file(pid, "cmdline");
    std::ranges::replace(command, '\0', ' ');
    ADD_FAILURE() << "left behind: " << command;
    kill(pid, SIGKILL);
  }
}

Ran Live::succeed(const std::string& arguments) {
  Ran ran = limber(arguments);
  EXPECT_EQ(ran.status, 0) << "limber " << arguments << "\n" << ran.err;
  return ran;
}

Process& Live::start(const std::string& arguments, Process::Streams streams) {
  return start_shell("exec limber " + arguments, streams);
}

Process& Live::start_shell(const std::string& command, Process::Streams streams) {
  const std::string home = home_.path();
  const std::string programs = fs::path(LIMBER_PROGRAM).parent_path();
  const char* inherited = std::getenv("PATH");
  Lines environment{"TERM=xterm", "HOME=" + home, "LIMBER_STATE=" + home + "/state",
                    "XDG_CONFIG_HOME=" + home + "/config",
                    "PATH=" + programs + ":" + home + "/bin:" + (inherited != nullptr ? inherited : "/bin")};
  return children_.emplace_back(command, path(""), std::move(environment), streams);
}

void Live::write(const fs::path& name, std::string_view text) const {
  home_.write("work" / name, text);
}

void Live::write_pool(const std::string& keys) const {
  write("limber.site.yaml", "pools: {here: {provider: local, " + keys + "}}");
}

void Live::release(const std::string& name) const {
  home_.write("release-" + name, "");
}

Lines Live::names_marked(char mark) const {
  Lines names;
  for (const std::string& line : lines_of(home_.read("record"))) {
    if (line.starts_with(mark)) {
      names.push_back(line.substr(1));
    }
  }
  return names;
}

int Live::most_at_once() const {
  int now = 0;
  int most = 0;
  for (const std::string& line : lines_of(home_.read("record"))) {
    now += line.starts_with('+') ? 1 : -1;
    most = std::max(most, now);
  }
  return most;
}

void Live::await_started(std::size_t count) const {
  await(std::to_string(count) + " tasks to start", [&] { return started().size() >= count; });
}

void Live::await_tally(const std::string& wanted) {
  std::string seen;
  const bool came = eventually([&] {
    const Ran ran = limber("status --json");
    children_.pop_back();
    seen = ran.status == 0 ? tally(ran.json()) : ran.err;
    return seen == wanted;
  });
  if (!came) {
    throw std::runtime_error("the job never was \"" + wanted + "\", but is \"" + seen + "\"");
  }
}

std::vector<Json> Live::trace(const std::string& event) const {
  const std::string text = read("trace");
  std::vector<Json> events;
  for (const std::string& line : lines_of(text.substr(0, text.rfind('\n') + 1))) {
    if (Json parsed = Json::parse(line); event.empty() || parsed.at("event") == event) {
      events.push_back(std::move(parsed));
    }
  }
  return events;
}

std::vector<pid_t> Live::processes(const std::string& name) const {
  const std::string mark = "HOME=" + home_.path().string() + '\0';
  std::vector<pid_t> found;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid > 0 && proc_file(pid, "environ").find(mark) != std::string::npos &&
        (name.empty() || proc_file(pid, "comm") == name + "\n")) {
      found.push_back(pid);
    }
  }
  return found;
}

}  // namespace limber::testing
