#include "cli/resolve.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/overrides.hpp"
#include "cli/settings.hpp"
#include "formats/job_file.hpp"
#include "model/quantities.hpp"
#include "scheduling/fit.hpp"
#include "wire/machine.hpp"

namespace limber::cli {
namespace {

namespace fs = std::filesystem;

Result<Job> read_job(store::Settings& settings, const StoredItems& stored) {
  if (!settings.contains(setting::kJobFile)) {
    return command_job(settings, stored);
  }
  for (const char* key :
       {setting::kWords, setting::kCommands, setting::kEachLine, setting::kArray, setting::kNull}) {
    if (settings.contains(key)) {
      return fail(fmt::format(R"("{}" is taken for a job file, which has its own commands and items)",
                              printable(settings.at(setting::kJobFile))),
                  "give either a job file, or options and then the whole command after --");
    }
  }
  return formats::read_job_file(path_of(settings, setting::kJobFile));
}

std::vector<std::string> cautions_for(const Job& job, const Site& site, const policy::Policy& policy) {
  std::vector<std::string> cautions;
  const auto unserved = std::ranges::find_if(
      job.steps, [&](const Step& step) { return scheduling::most_memory_for(step, site) == 0; });
  if (unserved != job.steps.end()) {
    cautions.push_back(
        fmt::format("no pool can start a worker for step {}, so it waits for one that is started by hand",
                    unserved->name));
  }
  if (auto caution = size_caution(policy, site)) {
    cautions.push_back(*std::move(caution));
  }
  return cautions;
}

fs::path config_folder() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  if (config != nullptr && *config == '/') {
    return fs::path(config) / "limber";
  }
  return home != nullptr ? fs::path(home) / ".config/limber" : fs::path();
}

}  // namespace

void find_site(store::Settings& settings) {
  std::vector<fs::path> candidates{"limber.site.yaml"};
  if (const fs::path config = config_folder(); !config.empty()) {
    candidates.insert(candidates.end(), {config / "site.yaml", config / "limber.site.yaml"});
  }
  for (const fs::path& candidate : candidates) {
    if (std::error_code ignored; fs::exists(candidate, ignored)) {
      settings.emplace(setting::kSite, candidate);
    }
  }
}

Result<Site> read_site(const store::Settings& settings, std::optional<int> slots, formats::SiteUse use) {
  Resources machine = wire::offered_resources();
  if (settings.contains(setting::kSite)) {
    return formats::read_site_file(path_of(settings, setting::kSite), machine, use);
  }
  machine.cpus = slots.value_or(machine.cpus);
  return Site{.pools = {{.name = "local", .types = {{.size = machine}}}}};
}

std::optional<std::string> size_caution(const policy::Policy& policy, const Site& site) {
  int most = 0;
  for (const Pool& pool : site.pools) {
    most += pool.max;
  }
  if (policy.workers_wanted() > most) {
    return fmt::format("the policy is {}, but the pools allow only {}; see `max` in a site file",
                       policy.name(), count_text(most, "worker"));
  }
  return std::nullopt;
}

Result<Resolved> resolve(store::Settings& settings, const StoredItems& stored) {
  const auto overrides = read_overrides(settings);
  LIMBER_TRY(overrides);
  auto policy = parsed(settings, setting::kPolicy, policy::make_policy);
  LIMBER_TRY(policy);
  auto site = read_site(settings, overrides->jobs, formats::SiteUse::kRun);
  LIMBER_TRY(site);
  // Last, since it may use up standard input.
  auto job = read_job(settings, stored);
  LIMBER_TRY(job);
  apply(*overrides, *job);
  LIMBER_TRY(scheduling::check_fit(*job, *site));

  Resolved resolved{.job = std::make_shared<const Job>(*std::move(job)),
                    .site = *std::move(site),
                    .policy = *policy ? **std::move(policy) : policy::default_policy()};
  resolved.cautions = cautions_for(*resolved.job, resolved.site, *resolved.policy);
  return resolved;
}

Result<fs::path> find_worker_program() {
  std::error_code ignored;
  fs::path program = fs::read_symlink("/proc/self/exe", ignored).replace_filename("limber-worker");
  if (access(program.c_str(), X_OK) != 0) {
    return fail(fmt::format("cannot run {}", program.string()),
                "limber-worker must be in the same folder as limber");
  }
  return program;
}

}  // namespace limber::cli
