#include "worker/process.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "worker/command.hpp"
#include "worker/wording.hpp"

namespace limber::worker {
namespace {

std::string_view search_path(char* const* environment) {
  constexpr std::string_view kPrefix = "PATH=";
  for (; *environment != nullptr; ++environment) {
    if (std::strncmp(*environment, kPrefix.data(), kPrefix.size()) == 0) {
      return *environment + kPrefix.size();
    }
  }
  return "/usr/local/bin:/usr/bin:/bin";
}

std::string absolute(const std::string& path, const std::string& directory) {
  return path.starts_with('/') ? path : directory + '/' + path;
}

bool is_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

/// The first executable file of that name, or else the first that is not executable.
std::optional<std::string> find_program(const Invocation& invocation) {
  const std::string& name = invocation.words.front();
  if (name.find('/') != std::string::npos) {
    return name;
  }
  std::optional<std::string> not_executable;
  const std::string_view path = search_path(invocation.environment);
  for (std::size_t begin = 0; begin <= path.size();) {
    const std::size_t end = std::min(path.find(':', begin), path.size());
    std::string file =
        absolute(std::string(path.substr(begin, end - begin)), invocation.directory) + '/' + name;
    if (is_file(file)) {
      if (access(file.c_str(), X_OK) == 0) {
        return file;
      }
      not_executable = not_executable.value_or(file);
    }
    begin = end + 1;
  }
  return not_executable;
}

Problem not_on_path(const Invocation& invocation) {
  const std::string& name = invocation.words.front();
  const bool is_here = is_file(absolute(name, invocation.directory));
  return {.cause = "there is no program " + in_quotes(name) + " on the PATH",
          .fix = is_here ? "write " + in_quotes("./" + name) + " for the one in the task's folder" : ""};
}

Problem explain(int error, const std::string& program, const std::string& directory) {
  if (access(directory.c_str(), X_OK) != 0) {
    const std::string cause = error_text();
    return {.cause = "cannot enter the folder " + in_quotes(directory) + ": " + cause};
  }
  const std::string file = absolute(program, directory);
  if (error == ENOENT && is_file(file)) {
    return {.cause = "the interpreter of " + in_quotes(program) + " is missing",
            .fix = "check its #! line, and that it has no Windows line ends"};
  }
  if (error == ENOENT) {
    return {.cause = "there is no program " + in_quotes(program) +
                     (program == file ? "" : " in " + in_quotes(directory))};
  }
  if (error == EACCES && is_file(file) && access(file.c_str(), X_OK) != 0) {
    return {.cause = in_quotes(program) + " is not executable", .fix = "run chmod +x on it"};
  }
  return {.cause = "cannot run " + in_quotes(program) + ": " + error_text(error)};
}

}  // namespace

Result<Pipe> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail("cannot open a pipe: " + error_text(), "check the worker's limit on open files (ulimit -n)");
  }
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<Process> start_process(Invocation invocation, const Spawner& spawner) {
  const std::optional<std::string> program = find_program(invocation);
  if (!program) {
    return fail(not_on_path(invocation));
  }
  auto lifeline = open_pipe();
  LIMBER_TRY(lifeline);

  auto id = spawner.spawn(*program, invocation, lifeline->read_end.get());
  if (!id && id.error() == ENOEXEC) {
    invocation.words.front() = *program;
    invocation.words.insert(invocation.words.begin(), kShell);
    id = spawner.spawn(kShell, invocation, lifeline->read_end.get());
  }
  if (!id) {
    return fail(explain(id.error(), *program, invocation.directory));
  }
  return Process{.id = *id, .lifeline = std::move(lifeline->write_end)};
}

}  // namespace limber::worker
