#include "store/steps.hpp"

#include <limits>
#include <map>
#include <string>

#include "model/resume.hpp"
#include "store/listings.hpp"

namespace limber::store {
namespace {

bool has_results(Database& database, StepKey step) {
  return database.scalar<bool>("SELECT 1 FROM results WHERE task BETWEEN ? AND ?",
                               {task_number(step, 0), task_number(step, std::numeric_limits<Serial>::max())});
}

/// Turns the failed results, and the retries that led to them, into attempts that cost nothing.
void set_failures_aside(Database& database, Counters& counters, StepKey step) {
  std::vector<Serial> failed;
  for_each_attempt<ResultRow>(database, step, [&](const ResultRow& row) {
    if (row.attempt.verdict == Verdict::kFailed) {
      failed.push_back(row.serial());
    }
  });
  for (const Serial serial : failed) {
    std::vector<AttemptRow> attempts;
    const auto gather = [&](const AttemptRow& row) { attempts.push_back(row); };
    for_each_attempt<SetbackRow>(database, step, gather, serial, serial);
    for_each_attempt<ResultRow>(database, step, gather, serial, serial);
    for (AttemptRow& row : attempts) {
      row.attempt.verdict = Verdict::kRerun;
      database.put(SetbackRow{row});
    }
    database.run("DELETE FROM results WHERE task = ?", {task_number(step, serial)});
    --counters.results;
  }
}

void add_step(Database& database, JobId id, const Step& step, const std::vector<StepKey>& keys) {
  StepRow row{.key = keys.back(),
              .job = id,
              .name = step.name,
              .position = keys.size() - 1,
              .definition = definition_text(step.recipe)};
  for (const StepIndex parent : step.parents()) {
    row.add_parent(keys[parent]);
  }
  database.put(row);
}

}  // namespace

SavedSteps save_steps(Database& database, Counters& counters, JobId id, const Job& job, const Rerun& rerun) {
  std::map<std::string, StepRow> earlier;
  std::map<std::string, KnownStep> known;
  database.for_each<StepRow>("WHERE job = ? AND NOT replaced", {to_value(id)}, [&](const StepRow& row) {
    known[row.name] = {.key = row.key, .definition = row.definition, .parents = row.parent_keys()};
    earlier[row.name] = row;
    earlier[row.name].position.reset();
  });

  SavedSteps saved;
  const std::vector<std::optional<StepKey>> kept = kept_keys(job, known, rerun.from);
  for (StepIndex index = 0; index < job.steps.size(); ++index) {
    const auto old = earlier.find(job.steps[index].name);
    if (kept[index]) {
      saved.keys.push_back(*kept[index]);
      old->second.position = index;
      if (rerun.failed) {
        set_failures_aside(database, counters, *kept[index]);
      }
      continue;
    }
    saved.keys.push_back(StepKey{++counters.last_step});
    add_step(database, id, job.steps[index], saved.keys);
    if (old != earlier.end()) {
      old->second.replaced = true;
      if (has_results(database, old->second.key)) {
        saved.restarted.push_back(index);
      }
    }
  }
  for (const auto& [name, row] : earlier) {
    database.put(row);
  }
  return saved;
}

std::vector<StepStatus> present_steps(Database& database, JobId id) {
  std::vector<StepStatus> steps;
  database.for_each<StepRow>(
      "WHERE job = ? AND position IS NOT NULL ORDER BY position", {to_value(id)},
      [&](const StepRow& row) { steps.push_back({.key = row.key, .name = row.name}); });
  return steps;
}

}  // namespace limber::store
