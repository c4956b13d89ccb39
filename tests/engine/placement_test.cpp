// Which ready task goes first, and to which worker.

#include <gmock/gmock.h>

#include "board.hpp"

namespace limber::testing {
namespace {

using scheduling::Blame;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// Of a first step, whose tasks took these times.
Experience earlier_lengths(const std::vector<Duration>& lengths) {
  StepExperience step{.tasks = std::ssize(lengths)};
  for (const Duration length : lengths) {
    step.timings.push_back({fingerprint({std::to_string(step.timings.size())}), length});
  }
  return {.steps = {step}};
}

Site short_and_long_pools() {
  Site site = Board::one_pool(1h);
  site.pools.push_back(Board::one_pool(10h).pools[0]);
  return site;
}

TEST(Priorities, OrderTasksAcrossStepsAndLetSmallOnesFillIn) {
  Board board({.steps = {step_of("small", 3), step_of("large", 2, 3)}});
  board.scheduler.prioritise({kBoardJob, {{.tasks = {1, 9, 2}}, {.all = 5}}});
  board.add_worker(6);
  EXPECT_THAT(board.place(), ElementsAre("small[2]", "large[1]", "small[3]", "small[1]"));
}

TEST(Priorities, OfTheWrongSizeAreIgnoredAndNoneRestoreTheUsualOrder) {
  Board board({.steps = {step_of("a", 4), step_of("b", 1)}});
  const auto next_after = [&](std::vector<Priorities::OfStep> steps) {
    board.scheduler.prioritise({kBoardJob, std::move(steps)});
    board.add_worker(1);
    return board.place().at(0);
  };
  EXPECT_EQ(next_after({{.tasks = {0, 0, 0, 9}}}), "a[1]");
  EXPECT_EQ(next_after({{.tasks = {0, 0, 9}}, {}}), "a[2]");
  EXPECT_EQ(next_after({{.tasks = {0, 0, 0, 9}}, {.all = 5}}), "a[4]");
  EXPECT_EQ(next_after({}), "a[3]");
}

TEST(Priorities, WaitForAStepThatIsNotListedYet) {
  Job job{.steps = {step_of("a", 1), step_of("b", 2)}};
  job.steps[1].after = {0};
  Board board(job);
  board.scheduler.prioritise({kBoardJob, {{}, {.tasks = {1, 2}}}});
  board.add_worker(1);
  board.place();
  board.end("a[1]");
  EXPECT_THAT(board.place(), ElementsAre("b[2]"));
}

TEST(Placement, FillsTheFullestWorkerThenTheFastestThenTheOldest) {
  Board board({.steps = {step_of("a", 6)}});
  board.add_worker(2);
  board.add_worker(2);
  board.add_worker(2, {}, 0, 2000);
  board.add_worker(1);
  EXPECT_THAT(board.place_where(), ElementsAre("a[1] on w4", "a[2] on w3", "a[3] on w3", "a[4] on w1",
                                               "a[5] on w1", "a[6] on w2"));
}

TEST(Resting, WorkersGetNothingAndGiveBackWhatWasPrefetched) {
  Board board({.steps = {step_of("a", 500)}});
  const WorkerId worker = board.add_worker(1);
  board.place();
  board.end("a[1]");
  ASSERT_GT(board.place().size(), 1);
  EXPECT_THAT(board.scheduler.set_resting({worker, WorkerId{77}}), ElementsAre(worker));
  EXPECT_THAT(board.scheduler.set_resting({worker}), IsEmpty());
  for (const scheduling::Assignment& held : board.scheduler.assignments_on(worker)) {
    board.end(held);
    EXPECT_THAT(board.place(), IsEmpty());
  }
  board.scheduler.set_resting({});
  EXPECT_THAT(board.place(), Not(IsEmpty()));
}

TEST(Prefetch, DoesNotTrustAnEstimateAlone) {
  Board board({.steps = {step_of("a", 500, 1, 1ms)}});
  board.add_worker(1);
  EXPECT_THAT(board.place(), ElementsAre("a[1]"));
}

TEST(Lengths, AreLearnedAtSpeedOne) {
  Board board({.steps = {step_of("a", 2)}});
  board.add_worker(1, {}, 0, 2000);
  board.place();
  board.now += 1min;
  board.end("a[1]");
  EXPECT_EQ(board.workflow().experience().steps[0].timings.at(0).length, 2min);
}

TEST(Lengths, OfAnEarlierRunCountTheTasksOfAStepThatIsNotListed) {
  Job job{.steps = {step_of("a", 1), step_of("glob", 0), step_of("same", 0)}};
  job.steps[1].after = {0};
  job.steps[1].each = ItemFile{};
  job.steps[2].each = SameItemsAs{1};
  EXPECT_EQ(Board(job).workflow().expected_tasks(2), std::nullopt);
  const Board rerun(job, Board::one_pool(), {.steps = {{}, {.tasks = 40}, {}}});
  EXPECT_EQ(rerun.workflow().expected_tasks(2), 40);
  EXPECT_EQ(rerun.counts().waiting, 3);
}

TEST(LifeLeft, SendsALongTaskElsewhereAndShortOnesStillThere) {
  Board board({.steps = {step_of("long", 2, 1, 10min), step_of("short", 1, 1, 1min)}}, Board::one_pool(1h));
  board.add_worker(1, 1h);
  board.now += 55min;
  board.add_worker(1, 1h);
  EXPECT_THAT(board.place_where(), ElementsAre("long[1] on w2", "short[1] on w1"));
}

TEST(LifeLeft, TellsTheTasksOfOneStepApartAndCountsSpeed) {
  Board board({.steps = {step_of("a", 3)}}, Board::one_pool(1h), earlier_lengths({20min, 8min, 1min}));
  board.add_worker(2, 1h);
  board.add_worker(3, 1h, 0, 2000);
  board.now += 55min;
  EXPECT_THAT(board.place_where(), ElementsAre("a[2] on w2", "a[3] on w2"));
}

TEST(LifeLeft, TriesATaskThatIsSaidToOutlastEveryWorkerOnANewOne) {
  Board board({.steps = {step_of("a", 1, 1, 10h)}}, Board::one_pool(1h));
  board.add_worker(1, 1h);
  board.now += 30min;
  EXPECT_THAT(board.place(), IsEmpty());
  board.add_worker(1, 1h);
  EXPECT_THAT(board.place_where(), ElementsAre("a[1] on w2"));
}

TEST(LifeLeft, WaitsForALongerLivedPoolUnlessThatNeverHasAWorker) {
  for (const bool has_worker : {true, false}) {
    Board board({.steps = {step_of("a", 2, 1, 3h)}}, short_and_long_pools());
    const WorkerId first = board.add_worker(1, 1h);
    if (has_worker) {
      board.add_worker(1, 10h, 1);
    }
    EXPECT_EQ(board.place().size(), has_worker ? 1 : 0);
    board.expire(first);
    board.add_worker(1, 1h);
    EXPECT_EQ(board.place().size(), has_worker ? 0 : 1);
  }
}

TEST(LifeLeft, FailsATaskThatOutlastsThreeWholeWalltimes) {
  Board board({.steps = {step_of("a", 1)}}, Board::one_pool(1h));
  for (const Verdict verdict : {Verdict::kRerun, Verdict::kRerun, Verdict::kFailed}) {
    const WorkerId worker = board.add_worker(1, 59min);
    ASSERT_THAT(board.place(), ElementsAre("a[1]"));
    board.expire(worker);
    EXPECT_EQ(board.last_attempt().verdict, verdict);
  }
  EXPECT_THAT(to_text(board.last_attempt().outcome),
              HasSubstr("outlasted a whole walltime 3 times, and was last stopped after 59m"));
}

TEST(LifeLeft, HoldsNoReclaimedMachineAgainstItsTask) {
  for (const std::optional<Duration> walltime : {std::optional<Duration>(), std::optional<Duration>(9h)}) {
    Board board({.steps = {step_of("a", 1)}}, Board::one_pool(walltime));
    for (int round = 0; round < 20; ++round) {
      const WorkerId worker = board.add_worker(1, walltime);
      ASSERT_THAT(board.place(), ElementsAre("a[1]"));
      board.scheduler.set_end(worker, board.now + 1h);
      if (round % 2 == 0) {
        board.expire(worker);
        EXPECT_EQ(board.last_attempt().outcome.detail, "its machine was taken back");
      } else {
        board.now += 1h;
        board.scheduler.remove_worker(worker, {.ending = Ending::kWorkerLost}, Blame::kNotTheTasks, board.now,
                                      board.effects);
      }
    }
    EXPECT_EQ(board.workflow().tasks(0).setbacks(0), Setbacks{.attempts = 20});
  }
}

}  // namespace
}  // namespace limber::testing
