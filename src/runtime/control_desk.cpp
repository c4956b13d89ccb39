#include "runtime/control_desk.hpp"

#include <fmt/format.h>

#include "runtime/pool_providers.hpp"

namespace limber::runtime {
namespace {

/// `owner` and `kind` word the problem: "the site" has no "pool".
template <typename Named>
Result<std::size_t> place_of(const std::string& name, const std::vector<Named>& all, std::string_view owner,
                             std::string_view kind) {
  std::vector<std::string> names;
  for (const Named& one : all) {
    if (one.name == name) {
      return names.size();
    }
    names.push_back(one.name);
  }
  const std::string near = suggestion(name, names);
  return fail(fmt::format(R"({} has no {} "{}")", owner, kind, printable(name)),
              near.empty() ? "it has " + printable(fmt::format("{}", fmt::join(names, ", "))) : near);
}

template <typename Value>
wire::Reply reply_with(const Result<Value>& result) {
  return result ? wire::Reply{*result} : wire::Reply{result.error()};
}

}  // namespace

void ControlDesk::serve(const wire::Request& request, const Answer& answer) {
  std::visit(
      [&](const auto& ask) {
        if (ask.job == parts_.job) {
          this->reply(ask, answer);
        } else {
          answer(Problem{.cause = fmt::format("this coordinator has no job {}", number(ask.job))});
        }
      },
      request);
}

void ControlDesk::on_job_ended() {
  for (const Answer& answer : std::exchange(cancellers_, {})) {
    answer(status());
  }
}

void ControlDesk::reply(const wire::AskStatus& /*ask*/, const Answer& answer) const {
  answer(status());
}

void ControlDesk::reply(const wire::AskCancel& /*ask*/, const Answer& answer) {
  if (status().state != JobState::kRunning) {
    answer(status());
    return;
  }
  cancellers_.push_back(answer);
  parts_.handle(event::StopAsked{.job = parts_.job, .as = JobState::kCancelled, .at_once = true});
}

void ControlDesk::reply(const TaskQuery& query, const Answer& answer) const {
  parts_.journal.run([query](store::Journal& journal) { return reply_with(journal.tasks(query)); }, answer);
}

void ControlDesk::reply(const wire::AskChange& ask, const Answer& answer) const {
  if (const Result<> changed = change(ask); !changed) {
    answer(changed.error());
    return;
  }
  parts_.plans.on_new_goal();
  // As of now, so that all that the change leads to comes after it.
  parts_.recorder.once_recorded([this, answer, changed = status()] {
    answer(parts_.recorder.is_broken()
               ? wire::Reply{Problem{.cause = "the change cannot be recorded, and the job is stopping"}}
               : wire::Reply{changed});
  });
}

Result<> ControlDesk::change(const wire::AskChange& ask) const {
  const JobStatus before = status();
  if (before.state != JobState::kRunning) {
    return fail(fmt::format("job {} has just ended, so nothing was changed", number(ask.job)));
  }
  std::vector<event::MaxChanged> changes;
  store::Settings settings;
  for (const auto& [name, max] : ask.max) {
    const auto pool = place_of(name, parts_.engine.site().pools, "--max: the site", "pool");
    LIMBER_TRY(pool);
    changes.push_back({.pool = static_cast<PoolIndex>(*pool), .max = max});
    settings[max_setting(name)] = std::to_string(max);
  }
  if (!settings.empty()) {
    parts_.journal.run(
        [job = ask.job, settings](store::Journal& journal) { return journal.amend_settings(job, settings); },
        [this](const Result<>& saved) {
          if (!saved) {
            parts_.recorder.break_down(saved.error());
          }
        });
  }
  Goal goal = before.goal;
  goal.deadline = ask.sets_deadline ? ask.goal.deadline : goal.deadline;
  goal.budget = ask.sets_budget ? ask.goal.budget : goal.budget;
  if (goal != before.goal) {
    parts_.handle(event::GoalChanged{ask.job, goal});
  }
  for (const event::MaxChanged& changed : changes) {
    parts_.handle(changed);
  }
  allow_a_descriptor_for_each_worker(parts_.engine.site());
  return {};
}

void ControlDesk::reply(const wire::AskDecisions& ask, const Answer& answer) const {
  const auto read = [this, job = ask.job, answer] {
    parts_.journal.run([job](store::Journal& journal) { return reply_with(journal.decisions(job)); }, answer);
  };
  parts_.plans.once_planned([this, read] { parts_.recorder.once_recorded(read); });
}

void ControlDesk::reply(const wire::AskWaiting& ask, const Answer& answer) const {
  answer(reply_with(
      place_of(ask.step, parts_.engine.job(ask.job).steps, fmt::format("job {}", number(ask.job)), "step")
          .and_then([&](std::size_t step) {
            return parts_.engine.why_waiting({ask.job, static_cast<StepIndex>(step), ask.position},
                                             parts_.loop.now());
          })
          .map([](std::string text) { return wire::Explanation{std::move(text)}; })));
}

}  // namespace limber::runtime
