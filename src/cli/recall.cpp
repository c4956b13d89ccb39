#include "cli/recall.hpp"

#include <fmt/format.h>

#include "cli/goal.hpp"
#include "cli/streams.hpp"
#include "store/history.hpp"

namespace limber::cli {
namespace {

/// Another run holds the history for a few milliseconds at a time.
constexpr Duration kReadPatience = 200ms;
constexpr Duration kWritePatience = 1s;

}  // namespace

Memory::Memory(const Arguments& arguments) {
  if (const auto folder = store::StateFolder::locate(arguments.state)) {
    file_ = folder->history();
  }
}

std::shared_ptr<const Experience> Memory::recall(const Job& job, const Site& site) {
  auto known = store::History(file_, kReadPatience).recall(job, site);
  if (!known) {
    warn(known.error(), "going on without the times of earlier runs");
  }
  return known && *known != Experience{} ? std::make_shared<const Experience>(*std::move(known)) : nullptr;
}

void Memory::keep(const Job& job, const Site& site, const Experience& experience) {
  const store::History history(file_, has_warned_ ? Duration{} : kWritePatience);
  if (const auto kept = history.add(job, site, experience, calendar_now()); !kept) {
    warn(kept.error(), "later runs will not know the times of this one");
  }
}

void Memory::warn(const Problem& problem, std::string_view outcome) {
  if (!std::exchange(has_warned_, true)) {
    tell(fmt::format("limber: {}; {}\n", problem.cause, outcome));
  }
}

}  // namespace limber::cli
