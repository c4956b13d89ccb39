// Bugs that are planted in what the engine asks for. The seeds must find each.

#include <gmock/gmock.h>

#include <sstream>

#include "trial.hpp"

namespace limber::testing {
namespace {

using ::testing::ContainsRegex;

constexpr Range kPlantedSeeds{.first = 1, .count = 400};

template <typename Kind, typename Variant, typename Change>
void change_each(std::vector<Variant>& all, Change change) {
  for (Variant& one : all) {
    if (auto* kind = std::get_if<Kind>(&one)) {
      change(*kind);
    }
  }
}

void expect_caught_as(const std::string& promise, const sim::Bug& bug) {
  std::ostringstream printed;
  run_trials(kPlantedSeeds, {.policy = "queue", .bug = bug}, printed);
  EXPECT_THAT(printed.str(), ContainsRegex("seed [0-9]+ breaks \"" + promise +
                                           "\": [^\n]+\n  replay: scripts/faults [0-9]+ queue\n"));
}

TEST(PlantedBug, WithoutOneTheSameSeedsPass) {
  std::ostringstream printed;
  EXPECT_EQ(run_trials(kPlantedSeeds, {.policy = "queue"}, printed), 0) << printed.str();
}

TEST(PlantedBug, ARestartThatForgetsWhatWasSpentIsCaught) {
  expect_caught_as("budget", [](Effects& effects) {
    change_each<WorkerRecord>(effects.records, [](WorkerRecord& worker) {
      worker.type.hourly_price = worker.gone ? Money{} : worker.type.hourly_price;
    });
  });
}

TEST(PlantedBug, ALostTaskThatIsRecordedAsDoneIsCaught) {
  expect_caught_as("one result", [](Effects& effects) {
    change_each<AttemptRecord>(effects.records, [](AttemptRecord& attempt) {
      attempt.verdict = attempt.outcome.ending == Ending::kWorkerLost ? Verdict::kDone : attempt.verdict;
    });
  });
}

TEST(PlantedBug, ATerminationThatNamesNoMachineIsCaught) {
  expect_caught_as("(no machine left|caps)", [](Effects& effects) {
    for (auto* list : {&effects.at_once, &effects.once_durable}) {
      change_each<effect::Terminate>(*list, [](effect::Terminate& order) { order.provider_ids.clear(); });
    }
  });
}

TEST(PlantedBug, ALaunchThatDoesNotWaitForTheDiskIsCaught) {
  expect_caught_as("launch on disk", [](Effects& effects) {
    change_each<effect::Launch>(effects.once_durable,
                                [&](const effect::Launch& launch) { effects.at_once.emplace_back(launch); });
    std::erase_if(effects.once_durable,
                  [](const Effect& effect) { return std::holds_alternative<effect::Launch>(effect); });
  });
}

TEST(PlantedBug, AnAssignmentOfTheWrongTaskIsCaught) {
  expect_caught_as("order", [](Effects& effects) {
    change_each<effect::Send>(effects.at_once, [](effect::Send& send) {
      if (auto* assign = std::get_if<order::Assign>(&send.order)) {
        assign->position -= assign->position > 0 ? 1 : 0;
      }
    });
  });
}

}  // namespace
}  // namespace limber::testing
