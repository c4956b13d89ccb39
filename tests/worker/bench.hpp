#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>

#include "support/scratch.hpp"
#include "worker/runner.hpp"

namespace limber::worker {

struct Ran {
  Outcome outcome;
  std::string out;
  std::string err;
};

inline Recipe shell(const std::string& command) {
  return {.form = Recipe::Form::kShell, .run = {command}};
}

inline Recipe direct(const std::vector<std::string>& words) {
  return {.form = Recipe::Form::kDirect, .run = words};
}

/// A runner with real processes, in a scratch folder.
class Bench : public ::testing::Test {
 protected:
  Bench() { std::filesystem::create_directory(spill_.path() / "spill"); }

  AttemptId start(Recipe recipe, const Item& item = {}, const std::vector<std::string>& columns = {}) {
    const AttemptId id{++started_};
    recipe.folder = recipe.folder.empty() ? scratch_.path().string() : recipe.folder;
    const StepDefinition step{
        .job = JobId{7}, .name = "dock", .recipe = std::move(recipe), .columns = columns};
    runner_.spawn(
        {.task = {.attempt = {.id = id, .number = 2, .reserved = {.cpus = 3}}, .position = 4, .item = item},
         .step = std::make_shared<const StepDefinition>(step)});
    EXPECT_FALSE(ended_.contains(id)) << "it ended from within spawn";
    return id;
  }

  void run_until(const std::function<bool()>& done) {
    wire::Timer poll(loop_, [this] { loop_.stop(); });
    while (!done()) {
      poll.fire_by(loop_.now() + 5ms);
      loop_.run();
    }
  }

  void await_file(const std::string& name) {
    run_until([&] { return scratch_.read(name).ends_with('\n'); });
  }

  Ran await(AttemptId id) {
    run_until([&] { return ended_.contains(id); });
    const Outcome& outcome = ended_.at(id);
    const std::string text = outputs_.at(id) ? outputs_.at(id)->read(0, outcome.output.size()) : "";
    return {outcome, text.substr(0, outcome.output.stdout_size), text.substr(outcome.output.stdout_size)};
  }

  Ran run(Recipe recipe, const Item& item = {}, const std::vector<std::string>& columns = {}) {
    return await(start(std::move(recipe), item, columns));
  }

  void on_ended(const pilot::ProcessEnded& ended, std::shared_ptr<const TaskOutput> output) {
    EXPECT_TRUE(ended_.emplace(ended.attempt, ended.outcome).second) << "it ended twice";
    outputs_[ended.attempt] = std::move(output);
    loop_.stop();
  }

  testing::Scratch scratch_;
  testing::Scratch spill_;
  wire::EventLoop loop_;
  std::uint64_t started_ = 0;
  std::map<AttemptId, Outcome> ended_;
  std::map<AttemptId, std::shared_ptr<const TaskOutput>> outputs_;
  std::map<AttemptId, Bytes> sampled_;
  Runner runner_{loop_,
                 {.memory = kGiB, .spill_folder = spill_ / "spill"},
                 {.on_ended = [this](const auto& ended, auto output) { on_ended(ended, std::move(output)); },
                  .on_memory =
                      [this](const auto& sample) {
                        sampled_ = {sample.in_use.begin(), sample.in_use.end()};
                      }}};
};

}  // namespace limber::worker
