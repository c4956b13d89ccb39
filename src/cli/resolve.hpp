#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command_job.hpp"
#include "formats/site_file.hpp"
#include "model/site.hpp"
#include "policy/policy.hpp"

namespace limber::cli {

/// What some settings come to, with every file read and every option applied.
struct Resolved {
  std::shared_ptr<const Job> job;
  Site site;
  std::unique_ptr<policy::Policy> policy;
  /// Things that are allowed, and may not be meant.
  std::vector<std::string> cautions;
};

/// Notes in `settings` the site file that applies here, if none is named: limber.site.yaml, else the one in
/// the XDG config folder.
void find_site(store::Settings& settings);

/// Without a site file: one free local worker, with `slots` cpus or else this machine's.
Result<Site> read_site(const store::Settings& settings, std::optional<int> slots, formats::SiteUse use);

/// For a policy that wants more workers than the pools allow.
std::optional<std::string> size_caution(const policy::Policy& policy, const Site& site);

/// `stored` is empty on a first run.
Result<Resolved> resolve(store::Settings& settings, const StoredItems& stored);

/// The one beside this program.
Result<std::filesystem::path> find_worker_program();

}  // namespace limber::cli
