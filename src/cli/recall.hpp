#pragma once

#include <memory>

#include "cli/commands.hpp"
#include "model/experience.hpp"
#include "model/job.hpp"
#include "model/site.hpp"

namespace limber::cli {

/// One command's use of the history in the state folder. Trouble with it costs one warning on standard error,
/// and nothing more.
class Memory {
 public:
  explicit Memory(const Arguments& arguments);

  /// Null if history knows none of the job's steps and none of the site's pools. Writes nothing.
  std::shared_ptr<const Experience> recall(const Job& job, const Site& site);
  void keep(const Job& job, const Site& site, const Experience& experience);

 private:
  void warn(const Problem& problem, std::string_view outcome);

  /// Empty if there is no state folder.
  std::filesystem::path file_;
  bool has_warned_ = false;
};

}  // namespace limber::cli
