#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/accounts.hpp"
#include "policy/policy.hpp"

namespace limber::engine {

/// The arbiter's reckoning of each job's budget: which launches it covers, and which workers must go.
class Treasurer {
 public:
  struct Cut {
    WorkerId worker{};
    /// Otherwise it finishes what it runs.
    bool is_at_once = false;
    std::string why;
  };

  /// Grants one job's launches of one instant, until the money is gone.
  class Purse {
   public:
    Purse(const Treasurer& treasurer, JobId job, Time now);

    /// `type` is one of the site's own.
    bool take(PoolIndex pool, const MachineType& type);
    /// "7.20 is spent, and ...".
    std::string balance(Time now) const;

   private:
    struct Grant {
      PoolIndex pool = 0;
      const MachineType* type = nullptr;
      int count = 0;
    };

    Money cost_of_granted(Duration work) const;

    const Treasurer& treasurer_;
    Money budget_;
    JobId job_;
    Accounts accounts_;
    Backlog backlog_;
    bool is_shut_;
    /// Those that stay, and those that were granted.
    int workers_;
    std::int64_t cpus_;
    std::vector<Grant> granted_;
    Money taken_;
    /// Accounts::planned, by the boot and the work that lie ahead.
    std::map<std::pair<Duration, Duration>, Money> planned_;
  };

  Treasurer(const Site& site, const fleet::Fleet& fleet, const scheduling::Scheduler& scheduler)
      : site_(site), fleet_(fleet), scheduler_(scheduler) {}

  /// What must be done now to hold every budget. It is quick unless a review is due.
  std::vector<Cut> review(Time now);
  Time review_at() const;
  /// When launches that are held back after a cut may be granted again; kNever if none is.
  Time opens_at(Time now) const;

  /// Of a job that runs nothing and has tasks ready.
  struct Standstill {
    /// No worker that there is or could be afforded can run any of them, and money is all that is lacking.
    bool is_final = false;
    /// The cheapest new one that could, if there is none yet.
    std::optional<policy::Launch> way_out;
  };
  Standstill judge_standstill(JobId job, Time now) const;

 private:
  /// What the last review found.
  struct Watch {
    Money budget;
    std::uint64_t revision = 0;
    Time review_at;
    /// Tasks that end by then can be started without another look.
    Time covered_until;
    Time next_look_from;
    int staying = 0;
    int cpus_each = 1;
  };

  bool is_pausing(JobId job, Time now) const;
  bool is_outgrown(const Watch& watch, const scheduling::Workflow& workflow, Time now) const;
  Watch review_job(const scheduling::Workflow& workflow, Money budget, Time now,
                   std::vector<Cut>& cuts) const;
  /// What a new worker needs, to stay for `work` after its boot.
  Money cost_of_new(PoolIndex pool, const MachineType& type, Duration work) const;

  const Site& site_;
  const fleet::Fleet& fleet_;
  const scheduling::Scheduler& scheduler_;
  std::map<JobId, Watch> watches_;
  /// When each ends.
  std::map<JobId, Time> pauses_;
};

}  // namespace limber::engine
