#include "policy/scene.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "estimate/log_normal.hpp"

namespace limber::policy {
namespace {

using estimate::seconds;

double units_of(Money money) {
  return static_cast<double>(money.millionths) / 1e6;
}

Scene::Aim aim_of(const Outlook& outlook, Time since) {
  Scene::Aim aim{.prefer = outlook.goal.prefer,
                 .elapsed = seconds(outlook.now - since),
                 .spent = units_of(outlook.bill.cost),
                 .worker_seconds = seconds(outlook.bill.worker_time)};
  if (outlook.goal.deadline) {
    aim.deadline = seconds(*outlook.goal.deadline - outlook.now);
    aim.allowed = std::max(*aim.deadline + aim.elapsed, 1.0);
  }
  if (outlook.goal.budget) {
    aim.budget = units_of(*outlook.goal.budget);
  }
  return aim;
}

}  // namespace

bool is_at_hand(const PoolView& pool) {
  return pool.spec->provider == "local" && pool.spec->boot == Duration{} &&
         std::ranges::all_of(pool.spec->types,
                             [](const MachineType& type) { return type.hourly_price == Money{}; });
}

Scene::Scene(const Outlook& outlook, Work read, Time since)
    : work(std::move(read)), aim(aim_of(outlook, since)) {
  // No plan for a deadline can be made of work that may not be known yet.
  if (work.expects_more) {
    aim.deadline.reset();
    aim.budget.reset();
  }
  add_sources(outlook);
  add_crews(outlook);
  mark_outgoing();
  add_loads();
  std::map<std::pair<Resources, std::vector<bool>>, std::uint32_t> shared;
  for (const Work::Step& step : work.steps) {
    const auto next = static_cast<std::uint32_t>(shapes.size());
    Shape shape = shape_for(step);
    shape_of.push_back(step.max_parallel ? next
                                         : shared.try_emplace({step.needs, shape.fits}, next).first->second);
    if (shape_of.back() == next) {
      shapes.push_back(std::move(shape));
    }
  }
  sum_up();
}

void Scene::sum_up() {
  std::vector<std::int64_t> tasks(shapes.size());
  for (const Work::Batch& batch : work.batches) {
    tasks[shape_of[batch.step]] += batch.waiting;
  }
  widest_shape = static_cast<std::uint32_t>(std::ranges::max_element(tasks) - tasks.begin());
  most_free = most_workers(Tier::kFree);
  most_paid = most_workers(Tier::kPaid);
  double quickest = kForever;
  std::vector<double> cpus_of_pool(sources.size());
  for (const Kind& kind : kinds) {
    cpus_of_pool[kind.pool] =
        std::max(cpus_of_pool[kind.pool], kind.size.cpus * kind.speed * sources[kind.pool].max);
    if (kind.is_offered && kind.tier != Tier::kAtHand) {
      quickest = std::min(quickest, sources[kind.pool].boot);
      cpus_of_worker = std::max(cpus_of_worker, kind.size.cpus * kind.speed);
    } else if (kind.is_offered && kind.type == 0) {
      cpus_at_hand += kind.size.cpus * kind.speed * sources[kind.pool].max;
    }
  }
  quickest_boot = quickest == kForever ? 0 : quickest;
  most_cpus = std::max(1.0, std::accumulate(cpus_of_pool.begin(), cpus_of_pool.end(), 0.0));
  counts_leases = aim.budget.has_value();
}

int Scene::most_workers(Tier tier) const {
  std::vector<bool> is_counted(sources.size());
  int most = 0;
  for (const Shape& shape : shapes) {
    for (std::uint32_t index = 0; index < kinds.size(); ++index) {
      const Kind& kind = kinds[index];
      if (shape.fits[index] && kind.tier == tier && !is_counted[kind.pool]) {
        is_counted[kind.pool] = true;
        most += sources[kind.pool].max;
      }
    }
  }
  return most;
}

int Scene::held_workers() const {
  int held = 0;
  for (const Crew& crew : crews) {
    held += kinds[crew.kind].tier == Tier::kAtHand ? 0 : static_cast<int>(crew.workers.size());
  }
  return held;
}

void Scene::add_sources(const Outlook& outlook) {
  for (PoolIndex index = 0; index < outlook.pools.size(); ++index) {
    const PoolView& view = outlook.pools[index];
    const Pool& pool = *view.spec;
    const LaunchRate rate = pool.launch_rate.value_or(LaunchRate{});
    sources.push_back({.min = pool.min,
                       .max = std::min(pool.max, view.workers + view.room),
                       .boot = seconds(view.boot),
                       .boot_deviation = seconds(view.boot_deviation),
                       .walltime = pool.walltime ? seconds(*pool.walltime) : kForever,
                       .billing_unit = seconds(pool.billing.unit),
                       .least_billed = seconds(pool.billing.minimum),
                       .bills_boot = pool.billing.from == Billing::From::kRequest,
                       .launches = rate.launches,
                       .period = seconds(rate.per),
                       .lease = seconds(view.lease_reserve),
                       .boot_reserve = seconds(view.boot_reserve),
                       .is_failing = view.is_failing,
                       .is_short = view.workers + view.room < pool.max});
    for (std::size_t place = 0; place < pool.types.size(); ++place) {
      const MachineType& type = pool.types[place];
      const Tier unpaid = is_at_hand(view) ? Tier::kAtHand : Tier::kFree;
      kinds.push_back({.pool = index,
                       .type = place,
                       .size = type.size,
                       .speed = type.speed_thousandths / 1000.0,
                       .price = units_of(type.hourly_price) / 3600,
                       .tier = type.hourly_price == Money{} ? unpaid : Tier::kPaid,
                       .is_offered = view.offers[place] && sources.back().max > 0});
    }
  }
  sources.emplace_back();
}

std::uint32_t Scene::kind_of(const WorkerView& worker) {
  const auto is_its_type = [&](const Kind& kind) {
    return kind.pool == worker.pool && kind.type == worker.type;
  };
  const auto found = std::ranges::find_if(
      kinds, [&](const Kind& kind) { return is_its_type(kind) && kind.size == worker.size; });
  if (found != kinds.end()) {
    return static_cast<std::uint32_t>(found - kinds.begin());
  }
  // Started by hand, or left by an earlier coordinator.
  const auto type = std::ranges::find_if(kinds, is_its_type);
  Kind odd = type != kinds.end() ? *type : Kind{.pool = worker.pool};
  odd.size = worker.size;
  odd.is_offered = false;
  kinds.push_back(odd);
  return static_cast<std::uint32_t>(kinds.size() - 1);
}

void Scene::add_crews(const Outlook& outlook) {
  struct Entry {
    const WorkerView* worker = nullptr;
    std::uint32_t kind = 0;
    double age = 0;
  };
  std::map<WorkerId, double> youngest;
  for (const Work::Running& task : work.running) {
    double& age = youngest.try_emplace(task.worker, task.age).first->second;
    age = std::min(age, task.age);
  }
  std::vector<Entry> entries;
  for (const WorkerView& worker : outlook.workers) {
    entries.push_back({&worker, kind_of(worker), worker.tasks > 0 ? youngest[worker.id] : 0});
  }
  const auto state_of = [](const Entry& entry) {
    return std::tuple(entry.worker->tasks == 0, entry.worker->is_booting, entry.kind);
  };
  std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
    return std::tuple(state_of(entry), entry.worker->free.cpus, kNever - entry.worker->ends_at, entry.age);
  });

  const std::size_t crew_size = std::max<std::size_t>(1, entries.size() / kGrain);
  std::vector<int> kept(sources.size());
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const WorkerView& worker = *entries[index].worker;
    const bool is_held =
        worker.pool >= outlook.pools.size() || kept[worker.pool]++ < sources[worker.pool].min;
    if (index == 0 || crews.back().workers.size() == crew_size || crews.back().is_held != is_held ||
        state_of(entries[index - 1]) != state_of(entries[index])) {
      crews.push_back(
          {.kind = entries[index].kind,
           .booting_for =
               worker.is_booting ? std::optional(seconds(outlook.now - worker.requested)) : std::nullopt,
           .is_busy = worker.tasks > 0,
           .is_held = is_held,
           .paid_to = seconds(worker.paid_until - outlook.now),
           .ends_at = worker.ends_at == kNever ? kForever : seconds(worker.ends_at - outlook.now)});
    }
    crews.back().workers.push_back(worker.id);
  }
}

void Scene::mark_outgoing() {
  double longest = 0;
  for (const Work::Step& step : work.steps) {
    longest = std::max(longest, step.belief ? step.belief->level : kForever);
  }
  for (Crew& crew : crews) {
    const Source& source = sources[kinds[crew.kind].pool];
    const double last_task = std::min(2 * longest / kinds[crew.kind].speed, source.walltime / 2);
    crew.is_outgoing =
        crew.ends_at != kForever && crew.ends_at <= source.boot + 2 * source.boot_deviation + last_task;
  }
}

void Scene::add_loads() {
  std::map<WorkerId, std::uint32_t> crew_of;
  for (std::uint32_t crew = 0; crew < crews.size(); ++crew) {
    for (const WorkerId worker : crews[crew].workers) {
      crew_of[worker] = crew;
    }
  }
  // While they are few, each task stands for itself.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> merged;
  constexpr std::size_t kMostLoads = 256;
  for (const Work::Running& task : work.running) {
    const auto found = crew_of.find(task.worker);
    const auto crew = found != crew_of.end() ? found->second : static_cast<std::uint32_t>(crews.size());
    const std::size_t place = work.running.size() > kMostLoads
                                  ? merged.try_emplace({task.batch, crew}, loads.size()).first->second
                                  : loads.size();
    if (place == loads.size()) {
      loads.push_back({.batch = task.batch, .crew = crew});
    }
    Load& load = loads[place];
    const auto count = static_cast<double>(++load.tasks);
    load.age += (task.age - load.age) / count;
    load.weight += (task.weight - load.weight) / count;
  }
}

Scene::Shape Scene::shape_for(const Work::Step& step) const {
  Shape shape{.needs = step.needs,
              .max_parallel = step.max_parallel.value_or(std::numeric_limits<std::int64_t>::max())};
  const auto takes = [&](const Kind& kind) {
    return kind.size.holds(step.needs) && std::ranges::count(step.pools, kind.pool) > 0;
  };
  const auto lasts = [&](const Kind& kind) {
    return !step.belief || step.belief->level / kind.speed < sources[kind.pool].walltime;
  };
  const bool can_choose = std::ranges::any_of(
      kinds, [&](const Kind& kind) { return kind.is_offered && takes(kind) && lasts(kind); });
  for (const Kind& kind : kinds) {
    shape.fits.push_back(takes(kind) && (lasts(kind) || !can_choose));
    shape.has_free_pool = shape.has_free_pool || (shape.fits.back() && kind.is_offered &&
                                                  kind.tier != Tier::kPaid && !sources[kind.pool].is_failing);
  }
  const bool stays_free = shape.has_free_pool && !aim.deadline && !aim.budget;
  for (std::uint32_t index = 0; index < kinds.size(); ++index) {
    if (shape.fits[index] && kinds[index].is_offered && !(stays_free && kinds[index].tier == Tier::kPaid)) {
      shape.offers.push_back(index);
    }
  }
  return shape;
}

}  // namespace limber::policy
