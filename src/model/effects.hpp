#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "model/events.hpp"
#include "model/notices.hpp"
#include "model/search.hpp"

namespace limber {

/// All that the engine can ask for.
namespace effect {

/// Dropped if the link has closed.
struct Send {
  LinkId link{};
  Order order;
};

/// Not answered by event::LinkClosed.
struct CloseLink {
  LinkId link{};
};

/// Answered by event::Launched.
struct Launch {
  WorkerId worker{};
  PoolIndex pool = 0;
  MachineType type;
};

/// Answered by event::MachinesListed.
struct ListMachines {
  PoolIndex pool = 0;
};

/// May be repeated. Only a listing confirms it.
struct Terminate {
  PoolIndex pool = 0;
  std::vector<std::string> provider_ids;
};

/// Read the step's items, and match them with the journal. Answered by event::ItemsListed.
struct ListItems {
  JobId job{};
  StepIndex step = 0;
  /// Null where they are to be read from the step's ItemFile.
  SharedItems items;
};

/// Off the path of dispatch. Answered by event::SearchEnded; only one is out at a time.
struct RunSearch {
  std::shared_ptr<Search> search;
};

/// Its status is final.
struct EndJob {
  JobId job{};
};

}  // namespace effect

using Effect = std::variant<effect::Send, effect::CloseLink, effect::Launch, effect::ListMachines,
                            effect::Terminate, effect::ListItems, effect::RunSearch, effect::EndJob>;

struct Effects {
  std::vector<Effect> at_once;
  std::vector<Record> records;
  /// To be done, in order, only when these records and all earlier ones are on disk.
  std::vector<Effect> once_durable;
  std::vector<Notice> notices;
  /// When the next Tick is due at the latest. An early one does no harm.
  Time wake_at = kNever;

  void wake_by(Time when) { wake_at = std::min(wake_at, when); }
};

}  // namespace limber
