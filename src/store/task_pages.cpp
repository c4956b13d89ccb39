#include "store/task_pages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/quantities.hpp"
#include "store/chunks.hpp"
#include "store/listings.hpp"
#include "store/steps.hpp"

namespace limber::store {
namespace {

constexpr Bytes kPageText = 2 * kMiB;
/// What a report's numbers are taken to add to a message.
constexpr Bytes kReportOverhead = 128;
/// The most tasks in one scan, which bounds what is read past the end of a page.
constexpr Position kLongestRun = 256;

std::size_t size_of(const Listing& listing) {
  return listing.items ? listing.items->size() : 0;
}

bool is_wanted(const TaskQuery& query, const AttemptRecord& attempt) {
  const bool silent = attempt.verdict == Verdict::kDone && attempt.outcome.output.size() == 0;
  return (!query.failed_only || attempt.verdict == Verdict::kFailed) && !(query.skip_silent && silent);
}

/// How many tasks from `first` on have consecutive serials, and so lie together in the journal.
Position run_length(const Listing& listing, Position first, Position end) {
  Position length = 1;
  while (length < kLongestRun && first + length < end &&
         listing.serial_at(first + length) == listing.serial_at(first) + length) {
    ++length;
  }
  return length;
}

/// Each task's result, or else its latest attempt.
std::map<Serial, AttemptRecord> last_attempts(Database& database, StepKey step, Serial first, Serial last) {
  std::map<Serial, AttemptRecord> attempts;
  const auto keep_latest = [&](const SetbackRow& row) {
    if (AttemptRecord& known = attempts[row.serial()]; row.attempt.number >= known.number) {
      known = row.record();
    }
  };
  const auto keep = [&](const ResultRow& row) { attempts[row.serial()] = row.record(); };
  for_each_attempt<SetbackRow>(database, step, keep_latest, first, last);
  for_each_attempt<ResultRow>(database, step, keep, first, last);
  return attempts;
}

class Page {
 public:
  Page(Database& database, const TaskQuery& query) : database_(database), query_(query) {}

  bool full() const { return reports_.size() >= query_.limit || text_ >= kPageText; }

  void add_step(StepIndex index, const StepStatus& step, const Listing& listing) {
    auto end = static_cast<Position>(size_of(listing));
    Position first = index == query_.from_step ? query_.from_position : 0;
    if (query_.position) {
      first = std::max(first, *query_.position);
      end = *query_.position < end ? *query_.position + 1 : 0;
    }
    while (first < end && !full()) {
      const Position length = run_length(listing, first, end);
      const Serial base = listing.serial_at(first);
      for (auto& [serial, attempt] : last_attempts(database_, step.key, base, base + length - 1)) {
        if (is_wanted(query_, attempt) && !full()) {
          const Position position = first + (serial - base);
          add({.step_index = index,
               .step = step.name,
               .position = position,
               .item = item_text(listing.items->at(position)),
               .attempt = std::move(attempt)});
        }
      }
      first += length;
    }
  }

  std::vector<TaskReport> take() { return std::move(reports_); }

 private:
  void add(TaskReport report) {
    text_ += kReportOverhead + std::ssize(report.step) + std::ssize(report.item) +
             std::ssize(report.attempt.outcome.detail);
    reports_.push_back(std::move(report));
  }

  Database& database_;
  const TaskQuery& query_;
  std::vector<TaskReport> reports_;
  Bytes text_ = 0;
};

/// The steps that the query selects, before paging.
std::pair<StepIndex, StepIndex> selected(const std::vector<StepStatus>& steps, const TaskQuery& query) {
  if (query.step.empty()) {
    return {0, steps.size()};
  }
  std::vector<std::string> names;
  for (const StepStatus& step : steps) {
    if (step.name == query.step) {
      return {names.size(), names.size() + 1};
    }
    names.push_back(step.name);
  }
  throw Failure({.cause = fmt::format("job {} has no step \"{}\"", number(query.job), printable(query.step)),
                 .fix = suggestion(query.step, names)});
}

Problem no_such_task(const TaskQuery& query, std::size_t most) {
  const std::string tasks = count_text(static_cast<std::int64_t>(most), "task");
  if (query.step.empty()) {
    return {.cause = fmt::format("job {} has no task {}: its largest step has {}", number(query.job),
                                 std::int64_t{*query.position} + 1, tasks)};
  }
  return {.cause = fmt::format("job {} has no task {}: {}", number(query.job),
                               task_name(query.step, *query.position),
                               most == 0 ? "that step has no items so far" : "that step has " + tasks)};
}

}  // namespace

std::vector<TaskReport> TaskPages::page(Database& database, const TaskQuery& query) {
  const std::vector<StepStatus>& steps = steps_of(database, query.job);
  const auto [first, end] = selected(steps, query);
  if (query.position) {
    std::size_t most = 0;
    for (StepIndex index = first; index < end && most <= *query.position; ++index) {
      most = std::max(most, size_of(listing_of(database, steps[index].key)));
    }
    if (most <= *query.position) {
      throw Failure(no_such_task(query, most));
    }
  }
  Page page(database, query);
  for (StepIndex index = std::max(first, query.from_step); index < end && !page.full(); ++index) {
    page.add_step(index, steps[index], listing_of(database, steps[index].key));
  }
  return page.take();
}

void TaskPages::on_listed(StepKey step, const Listing& listing) {
  listed_[step] = {.items = listing.items, .serials = listing.serials};
}

void TaskPages::on_job_saved(JobId job) {
  steps_.erase(job);
}

const std::vector<StepStatus>& TaskPages::steps_of(Database& database, JobId job) {
  if (!steps_.contains(job)) {
    steps_.emplace(job, present_steps(database, job));
  }
  return steps_[job];
}

const Listing& TaskPages::listing_of(Database& database, StepKey step) {
  if (const auto found = listed_.find(step); found != listed_.end()) {
    return found->second;
  }
  if (loaded_step_ != step) {
    const std::vector<ListingRow> rows = listings_of(database, step);
    loaded_ = rows.empty() ? Listing{} : load_listing(database, rows.front());
    loaded_step_ = step;
  }
  return loaded_;
}

}  // namespace limber::store
