// Does the engine's cost for a task stay level as a job grows? Workers, disk and provider are stand-ins that
// answer at once, in virtual time, so only the engine's own work is timed.

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <map>

#include "engine/engine.hpp"
#include "model/overloaded.hpp"

namespace limber {
namespace {

constexpr int kWorkers = 100;
constexpr Resources kWorkerSize{.cpus = 4, .memory = 8 * kGiB};
constexpr int kRepeats = 3;
constexpr double kTarget = 1.5;

/// Half of the tasks follow the other half, one by one.
event::JobSubmitted job_of(std::uint32_t tasks) {
  const auto items = std::make_shared<const Items>(Items{.sources = {Range{.first = 1, .count = tasks / 2}}});
  Job job{.steps = {{.name = "first", .each = items}, {.name = "second", .each = SameItemsAs{0}}}};
  return {
      .id = JobId{1}, .job = std::make_shared<const Job>(std::move(job)), .keys = {StepKey{1}, StepKey{2}}};
}

Site site() {
  return {.pools = {{.name = "pool", .types = {{.size = kWorkerSize}}, .max = kWorkers, .lease = 1000h}}};
}

class Driver {
 public:
  /// Returns how many tasks were done.
  std::int64_t run(std::uint32_t tasks) {
    give(job_of(tasks));
    while (!engine_.is_idle()) {
      if (agenda_.empty() || wake_at_ < agenda_.begin()->first) {
        now_ = wake_at_;
        give(event::Tick{});
      } else {
        const auto next = agenda_.extract(agenda_.begin());
        now_ = next.key();
        give(next.mapped());
      }
    }
    return engine_.status(JobId{1}, now_).tasks().done;
  }

 private:
  void give(const Event& event) {
    const Effects effects = engine_.handle(now_, event);
    wake_at_ = std::max(effects.wake_at, now_);
    for (const auto* list : {&effects.at_once, &effects.once_durable}) {
      for (const Effect& effect : *list) {
        answer(effect);
      }
    }
  }

  void answer(const Effect& effect) {
    const auto send = [&](const effect::Send& sent) { obey(sent.link, sent.order); };
    const auto launch = [&](const effect::Launch& wanted) {
      machines_.push_back({wanted.worker, worker_name(wanted.worker)});
      agenda_.emplace(now_, event::Launched{wanted.worker, launch::Accepted{machines_.back().provider_id}});
      agenda_.emplace(now_,
                      event::Heard{LinkId{number(wanted.worker)}, report::Hello{.worker = wanted.worker}});
    };
    const auto list = [&](const effect::ListMachines& /*list*/) {
      agenda_.emplace(now_, event::MachinesListed{.inventory = {machines_}});
    };
    const auto terminate = [&](const effect::Terminate& wanted) {
      std::erase_if(machines_, [&](const Machine& machine) {
        return machine.provider_id == wanted.provider_ids.front();
      });
    };
    const auto items = [&](const effect::ListItems& wanted) {
      agenda_.emplace(now_, event::ItemsListed{wanted.job, wanted.step, Listing{.items = wanted.items}});
    };
    std::visit(Overloaded{send, launch, list, terminate, items, [](const auto& /*other*/) {}}, effect);
  }

  void obey(LinkId link, const Order& order) {
    if (const auto* assign = std::get_if<order::Assign>(&order)) {
      // Scattered lengths, so that few tasks end together and nearly each takes a pass of its own.
      const Duration wall = 500ms + Duration{number(assign->attempt.id) * 7919 % 1'000'000};
      agenda_.emplace(now_ + wall,
                      event::Heard{link, report::Finished{assign->attempt, {.usage = {.wall = wall}}}});
    } else if (std::holds_alternative<order::Drain>(order)) {
      agenda_.emplace(now_, event::Heard{link, report::Drained{}});
    }
  }

  Time now_;
  Time wake_at_;
  engine::Engine engine_{site(), policy::default_policy(), 1, {}, now_};
  std::multimap<Time, Event> agenda_;
  std::vector<Machine> machines_;
};

/// The least of several runs, in CPU time.
double microseconds_a_task(std::uint32_t tasks) {
  double least = std::numeric_limits<double>::max();
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const std::clock_t began = std::clock();
    if (Driver().run(tasks) != tasks) {
      throw std::logic_error("not every task was done");
    }
    least = std::min(least, static_cast<double>(std::clock() - began) * 1e6 / CLOCKS_PER_SEC / tasks);
  }
  return least;
}

}  // namespace
}  // namespace limber

int main() try {
  const double small = limber::microseconds_a_task(100'000);
  const double large = limber::microseconds_a_task(1'000'000);
  const double ratio = std::max(small, large) / std::min(small, large);
  fmt::print(
      "engine (simulated workers): {:.1f} us a task of 100,000, {:.1f} us of 1,000,000; {}ratio {:.2f} (<= "
      "{})\n",
      small, large, ratio <= limber::kTarget ? "" : "SHORT ", ratio, limber::kTarget);
  return ratio <= limber::kTarget ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
