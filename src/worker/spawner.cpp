#include "worker/spawner.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>

namespace limber::worker {
namespace {

/// Above those that scripts redirect by number.
constexpr int kLifelineDescriptor = 50;

struct Child {
  const char* file;
  char* const* arguments;
  const Invocation& invocation;
  int lifeline;
  const std::vector<int>& signals_to_reset;
  /// Set by the child, in the memory that it shares with its parent until it runs the program.
  volatile int error = 0;
};

/// sigaction() refuses the C library's own two signals, which whoever started the worker may have left
/// ignored.
void restore_default(int signal) {
  constexpr std::size_t kKernelSetSize = 8;
  const std::array<std::uint64_t, 4> default_action{};
  syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, kKernelSetSize);
}

/// Runs on the parent's stack and memory, so it makes system calls and nothing else.
[[noreturn, gnu::noinline]] void become_program(Child& child) {
  constexpr int kFirstFree = STDERR_FILENO + 1;
  const Invocation& invocation = child.invocation;
  for (const int signal : child.signals_to_reset) {
    restore_default(signal);
  }
  if (setpgid(0, 0) == 0 && fcntl(child.lifeline, F_SETOWN, -getpid()) == 0 &&
      fcntl(child.lifeline, F_SETSIG, SIGKILL) == 0 && fcntl(child.lifeline, F_SETFL, O_ASYNC) == 0 &&
      dup2(invocation.in, STDIN_FILENO) >= 0 && dup2(invocation.out, STDOUT_FILENO) >= 0 &&
      dup2(invocation.err, STDERR_FILENO) >= 0 && dup2(child.lifeline, kFirstFree) >= 0) {
    closefrom(kFirstFree + 1);
    sigset_t none;
    sigemptyset(&none);
    if (dup2(kFirstFree, kLifelineDescriptor) >= 0 && close(kFirstFree) == 0 &&
        chdir(invocation.directory.c_str()) == 0 && sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
      execve(child.file, child.arguments, invocation.environment);
    }
  }
  child.error = errno;
  _exit(1);
}

[[gnu::noinline]] pid_t fork_and_run(Child& child) {
  const pid_t id = vfork();
  if (id == 0) {
    become_program(child);
  }
  return id;
}

}  // namespace

Spawner::Spawner() {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (struct sigaction action{}; sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) {
      signals_to_reset_.push_back(signal);
    }
  }
}

tl::expected<pid_t, int> Spawner::spawn(const std::string& file, Invocation& invocation, int lifeline) const {
  std::vector<char*> arguments;
  arguments.reserve(invocation.words.size() + 1);
  for (std::string& word : invocation.words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  Child child{file.c_str(), arguments.data(), invocation, lifeline, signals_to_reset_};

  // None of this process's handlers may run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t id = fork_and_run(child);
  const int error = id < 0 ? errno : child.error;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  if (error == 0) {
    return id;
  }
  if (id > 0) {
    waitpid(id, nullptr, 0);
  }
  return tl::unexpected(error);
}

}  // namespace limber::worker
