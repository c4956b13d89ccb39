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

void complain(const Problem& problem) {
  tell(fmt::format("{}{}\n", problem.place ? "" : "limber: ", to_text(problem)));
}

}  // namespace limber::cli
