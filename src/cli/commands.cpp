#include "cli/commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/streams.hpp"
#include "cli/wording.hpp"

namespace limber::cli {

Result<store::JobFolder> Arguments::find_job() const {
  return store::StateFolder::locate(state).and_then(
      [&](const store::StateFolder& folder) { return folder.find_job(job); });
}

std::string Arguments::advice(std::string_view command, JobId id) const {
  return fmt::format("limber {} {}{}", command, number(id),
                     state.empty() ? "" : " --state " + shell_word(state));
}

Result<Exit> exit_after(const Result<>& printed) {
  if (!printed && !is_closed_pipe(printed.error())) {
    return fail(printed.error());
  }
  return Exit::kDone;
}

Result<Exit> print_and_exit(std::string_view text) {
  return exit_after(write_all(STDOUT_FILENO, text));
}

void complain(const Problem& problem) {
  tell(fmt::format("{}{}\n", problem.place ? "" : "limber: ", to_text(problem)));
}

}  // namespace limber::cli
