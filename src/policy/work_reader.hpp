#pragma once

#include <map>

#include "policy/graph_batches.hpp"
#include "policy/outlook.hpp"
#include "policy/work.hpp"

namespace limber::policy {

/// Copies the work of the outlook's jobs out of the scheduler.
class WorkReader {
 public:
  Work read(const Outlook& outlook);

 private:
  /// Made once for each large graph.
  std::map<JobId, GraphGroups> groups_;
};

}  // namespace limber::policy
