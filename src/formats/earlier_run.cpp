#include "formats/earlier_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/json_values.hpp"
#include "formats/line_reader.hpp"
#include "formats/recorded_tasks.hpp"
#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "formats/workload_file.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

struct EarlierRun {
  /// By the step's name, and then by cpus, which are 0 where the file does not say.
  std::map<std::string, std::map<int, StepExperience>> steps;
  std::map<std::string, std::vector<Duration>> boots;
};

EarlierRun from_recorded(const Workload& workload) {
  EarlierRun run;
  for (StepIndex index = 0; index < workload.steps.size(); ++index) {
    const Step& step = workload.job.steps[index];
    const Items& ids = *std::get<SharedItems>(step.each);
    StepExperience& seen = run.steps[step.name][step.needs.cpus];
    for (const Duration length : workload.steps[index].lengths) {
      seen.timings.push_back({fingerprint(ids.at(static_cast<Position>(seen.tasks++))), length});
    }
  }
  return run;
}

/// Null while they are still to be read.
const Items* given_items(const Job& job, StepIndex index) {
  while (const auto* same = std::get_if<SameItemsAs>(&job.steps[index].each)) {
    index = same->step;
  }
  const auto* items = std::get_if<SharedItems>(&job.steps[index].each);
  return items != nullptr ? items->get() : nullptr;
}

class TraceReader {
 public:
  TraceReader(const Job& job, const Site& site) : site_(site) {
    for (StepIndex index = 0; index < job.steps.size() && !job.graph; ++index) {
      items_[job.steps[index].name] = given_items(job, index);
    }
  }

  /// Throws Json::exception for a field that is missing or of the wrong kind.
  void add(const Json& line) {
    const auto& event = line.at("event").get_ref<const std::string&>();
    if (event == "worker_requested" || event == "worker_adopted") {
      add_worker(line, event == "worker_requested");
    } else if (event == "worker_ready") {
      // One that was up at time 0 says nothing of booting.
      TracedWorker& worker = workers_[line.at("worker")];
      if (worker.requested && time_in(line, "t") > 0s && time_in(line, "t") >= *worker.requested) {
        run_.boots[worker.pool].push_back(time_in(line, "t") - *worker.requested);
      }
    } else if (event == "task_started") {
      started_[line.at("task")] = time_in(line, "t");
    } else if (event == "task_finished") {
      add_finish(line);
    }
  }

  EarlierRun finish() && { return std::move(run_); }

 private:
  struct TracedWorker {
    std::string pool;
    std::optional<Duration> requested;
    MachineType type;
  };

  static Duration time_in(const Json& line, const char* key) {
    const auto time = recorded_length(line.at(key).get<double>());
    if (!time) {
      refuse(Problem{.cause = fmt::format(R"("{}" is negative, or more than ten years)", key)});
    }
    return *time;
  }

  void add_worker(const Json& line, bool is_new) {
    TracedWorker worker{.pool = line.at("pool"),
                        .requested = is_new ? std::optional(time_in(line, "t")) : std::nullopt};
    if (const auto pool = std::ranges::find(site_.pools, worker.pool, &Pool::name);
        pool != site_.pools.end()) {
      const auto type = std::ranges::find(pool->types, line.value("type", ""), &MachineType::name);
      worker.type = type != pool->types.end() ? *type : MachineType{};
    }
    workers_[line.at("worker")] = std::move(worker);
  }

  void add_finish(const Json& line) {
    const std::string task = line.at("task");
    const std::string step = line.at("step");
    const auto start = started_.extract(task);
    StepExperience& seen = run_.steps[step][0];
    const auto number = number_in_step(task, step);
    const bool is_ok = line.at("ok");
    seen.tasks = number ? std::max(seen.tasks, *number) : seen.tasks + (is_ok ? 1 : 0);
    if (!is_ok) {
      return;
    }
    const Duration time = start && !line.contains("seconds")
                              ? std::max<Duration>(time_in(line, "t") - start.mapped(), 0s)
                              : time_in(line, "seconds");
    seen.timings.push_back({fingerprint(number ? item_at(step, *number) : Item{task}),
                            workers_[line.at("worker")].type.length_of(time)});
  }

  /// The 7 of `dock[7]`.
  static std::optional<std::int64_t> number_in_step(std::string_view task, const std::string& step) {
    if (!task.starts_with(step + "[") || !task.ends_with(']')) {
      return std::nullopt;
    }
    const auto number =
        parse_count(task.substr(step.size() + 1, task.size() - step.size() - 2), 1, kMostRecordedTasks);
    return number ? std::optional(*number) : std::nullopt;
  }

  /// A trace has no items, so they are taken to be in the same order as now.
  Item item_at(const std::string& step, std::int64_t number) {
    const Items* items = items_[step];
    return items != nullptr && number <= std::ssize(*items) ? items->at(static_cast<Position>(number - 1))
                                                            : Item{std::to_string(number)};
  }

  const Site& site_;
  std::map<std::string, const Items*> items_;
  std::map<std::string, TracedWorker> workers_;
  std::map<std::string, Duration> started_;
  EarlierRun run_;
};

EarlierRun from_trace(const std::filesystem::path& file, const Job& job, const Site& site) {
  Input input(file, file.string(), kLargestRecord);
  LineReader lines(input);
  TraceReader reader(job, site);
  while (const auto line = lines.next()) {
    try {
      if (!is_blank(*line)) {
        reader.add(Json::parse(*line));
      }
    } catch (const Json::parse_error& error) {
      refuse(lines.place(line->substr(std::clamp<std::size_t>(error.byte, 1, line->size()) - 1)),
             json_error_text(error));
    } catch (const Json::exception& error) {
      const std::string_view what = error.what();
      refuse(lines.place(*line),
             "this is not an event of a trace: " + printable(what.substr(what.find(' ') + 1)));
    } catch (const Refusal& refusal) {
      refuse(lines.place(*line), refusal.problem.cause);
    }
  }
  return std::move(reader).finish();
}

StepExperience evenly_sampled(const StepExperience& whole) {
  const std::size_t kept = std::min(whole.timings.size(), StepExperience::kMostTimings);
  StepExperience sample{.tasks = whole.tasks};
  for (std::size_t index = 0; index < kept; ++index) {
    sample.timings.push_back(whole.timings[index * whole.timings.size() / kept]);
  }
  return sample;
}

/// The earlier tasks with as many cpus, or else all of that name.
StepExperience matched(const std::map<int, StepExperience>& by_cpus, int cpus) {
  if (const auto same = by_cpus.find(cpus); same != by_cpus.end()) {
    return evenly_sampled(same->second);
  }
  StepExperience all;
  for (const auto& entry : by_cpus) {
    all.tasks += entry.second.tasks;
    all.timings.insert(all.timings.end(), entry.second.timings.begin(), entry.second.timings.end());
  }
  return evenly_sampled(all);
}

Result<EarlierRun> read_any_record(const std::filesystem::path& file, const Job& job, const Site& site) {
  const auto format = format_of(file);
  LIMBER_TRY(format);
  // `--trace` takes any name, and nothing else here is without an ending of its own.
  const std::string ending = lower_case(file.extension().string());
  if (ending == ".yaml" || ending == ".yml") {
    return fail(fmt::format("--earlier: {} is no record of a run", in_quotes(file.string())),
                "give a WfFormat record (.json), a batch log (.swf) or a trace (.jsonl)");
  }
  if (*format == WorkloadFormat::kTrace || *format == WorkloadFormat::kJobFile) {
    return attempt([&] { return from_trace(file, job, site); });
  }
  return read_workload(file).map([](const WorkloadFile& read) { return from_recorded(read.workload); });
}

}  // namespace

Result<Experience> read_earlier_run(const std::filesystem::path& file, const Job& job, const Site& site) {
  auto run = read_any_record(file, job, site);
  LIMBER_TRY(run);
  Experience experience{.boots = std::move(run->boots)};
  bool shares_a_step = false;
  for (const Step& step : job.steps) {
    const auto found = run->steps.find(step.name);
    shares_a_step = shares_a_step || found != run->steps.end();
    experience.steps.push_back(found != run->steps.end() ? matched(found->second, step.needs.cpus)
                                                         : StepExperience{});
  }
  if (!shares_a_step) {
    return fail({.cause = fmt::format(
                     "this earlier run shares no step with the workload: it has {}, and the workload has {}",
                     run->steps.empty() ? "no finished task" : in_quotes(run->steps.begin()->first),
                     in_quotes(job.steps.front().name)),
                 .fix = "give a run of the same workload, or leave out --earlier",
                 .place = Place{.file = file.string()}});
  }
  return experience;
}

}  // namespace limber::formats
