#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/experience.hpp"
#include "model/notices.hpp"
#include "model/site.hpp"
#include "model/status.hpp"
#include "model/workload.hpp"

namespace limber::sim {

/// One job on one site, from time zero. Every pool is simulated, whatever its provider.
struct Rehearsal {
  /// It fits the site, and every step has recorded lengths, an `estimate` or timings in `experience`.
  std::shared_ptr<const Workload> workload;
  Site site;
  /// As `--policy` takes it.
  std::string policy = "auto";
  Goal goal;
  /// All that the policy knows beforehand, besides the job; null on a first run.
  std::shared_ptr<const Experience> experience;
  std::uint64_t seed = 1;
};

using NoticeSink = std::function<void(Time, const Notice&)>;

/// Runs the job to its end. The same rehearsal gives the same notices. It is a problem if the job can never
/// end, as when no pool has a machine to give.
Result<JobStatus> simulate(const Rehearsal& rehearsal, const NoticeSink& watch);

}  // namespace limber::sim
