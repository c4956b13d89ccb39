#include "engine/appraisal.hpp"

#include "engine/outlook.hpp"
#include "engine/pool_views.hpp"
#include "policy/appraise.hpp"
#include "policy/scene.hpp"

namespace limber::engine {
namespace {

/// The site's pools before any worker is asked for, but for those that are asked for whatever the work.
policy::Outlook opening_outlook(const Site& site, const scheduling::Scheduler& scheduler,
                                const fleet::Fleet& fleet, Time now) {
  policy::Outlook outlook{.now = now, .pools = view_pools(site, fleet, now), .scheduler = &scheduler};
  for (PoolIndex index = 0; index < site.pools.size(); ++index) {
    const Pool& pool = site.pools[index];
    policy::PoolView& view = outlook.pools[index];
    view.workers = std::max(pool.min, pool.initial);
    view.room = pool.max - view.workers;
    for (int count = 0; count < view.workers; ++count) {
      outlook.workers.push_back({.id = static_cast<WorkerId>(outlook.workers.size() + 1),
                                 .pool = index,
                                 .size = pool.types[0].size,
                                 .free = pool.types[0].size,
                                 .is_booting = true,
                                 .requested = now,
                                 .paid_until = now});
    }
  }
  return outlook;
}

Money least_cost_of(const Site& site, const scheduling::Workflow& workflow, StepIndex index) {
  const scheduling::StepRun& run = workflow.step(index);
  const std::int64_t tasks = run.tasks ? run.tasks->unsettled() : workflow.expected_tasks(index).value_or(0);
  std::optional<Money> least;
  for (const PoolIndex pool : run.pools) {
    for (std::size_t place = 0; pool < site.pools.size() && place < site.pools[pool].types.size(); ++place) {
      const MachineType& type = site.pools[pool].types[place];
      if (const std::int64_t slots = type.size.slots_for(workflow.job().steps[index].needs); slots > 0) {
        const std::chrono::duration<double, std::chrono::hours::period> each =
            type.time_for(run.times.typical().value_or(Duration{}));
        const double workers = static_cast<double>(tasks) / static_cast<double>(slots);
        const Money cost = policy::money_of(each.count() * workers *
                                            static_cast<double>(type.hourly_price.millionths) / 1e6);
        least = std::min(least.value_or(cost), cost);
      }
    }
  }
  return least.value_or(Money{});
}

}  // namespace

Appraisal appraise(const Site& site, const event::JobSubmitted& job, Time now) {
  Effects unused;
  fleet::Fleet fleet(site, {}, now, unused);
  if (job.experience) {
    fleet.recall_boots(*job.experience);
  }
  scheduling::Scheduler scheduler(site.pools.size() + 1, 1);
  scheduling::Workflow& workflow = scheduler.add_job(job, site);
  for (auto reached = workflow.take_reached(); !reached.empty(); reached = workflow.take_reached()) {
    for (const effect::ListItems& step : reached) {
      if (step.items) {
        workflow.open(step.step, Listing{.items = step.items});
      }
    }
  }
  policy::Outlook outlook = opening_outlook(site, scheduler, fleet, now);
  add_job(outlook, workflow, {});
  return policy::appraise(outlook);
}

Appraisal appraise_rest(const Site& site, const scheduling::Scheduler& scheduler, const fleet::Fleet& fleet,
                        JobId job, Time now) {
  policy::Outlook outlook = opening_outlook(site, scheduler, fleet, now);
  add_job(outlook, scheduler.workflows().at(job), {});
  outlook.goal = {};
  return policy::appraise(outlook);
}

Money least_cost_of_rest(const Site& site, const scheduling::Workflow& workflow) {
  Money sum;
  for (StepIndex index = 0; index < workflow.job().steps.size(); ++index) {
    sum += workflow.step(index).has_ended() ? Money{} : least_cost_of(site, workflow, index);
  }
  return sum;
}

}  // namespace limber::engine
