// Jobs whose tasks wait for each other one by one.

#include <gmock/gmock.h>

#include <random>

#include "board.hpp"
#include "scheduling/forecast.hpp"
#include "world.hpp"

namespace limber::testing {
namespace {

using scheduling::TaskState;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

Job chain_job(TaskIndex tasks) {
  std::vector<TaskGraph::Edge> edges;
  for (TaskIndex task = 1; task < tasks; ++task) {
    edges.push_back({task - 1, task});
  }
  return graph_job({tasks}, std::move(edges));
}

TEST(Graph, StartsATaskOnceAllItsParentsAreDoneWhateverTheirSteps) {
  Board board(graph_job({2, 2}, {{3, 1}, {3, 2}, {1, 0}, {2, 0}}));
  board.add_worker(8);
  EXPECT_THAT(board.place(), ElementsAre("t3"));
  board.end("t3");
  EXPECT_THAT(board.place(), ElementsAre("t1", "t2"));
  board.end("t1");
  EXPECT_THAT(board.place(), IsEmpty());
  board.end("t2");
  EXPECT_THAT(board.place(), ElementsAre("t0"));
  board.end("t0");
  EXPECT_TRUE(board.workflow().has_ended());
}

TEST(Graph, LetsATaskInWhenItArrives) {
  Board board(graph_job({4}, {{0, 2}}, {0s, 1h, 1min, 1min}));
  board.add_worker(8);
  EXPECT_EQ(board.scheduler.admit_arrivals(board.now), Time{1min});
  EXPECT_THAT(board.place(), ElementsAre("t0"));
  EXPECT_EQ(board.workflow().tasks(0).count(TaskState::kAbsent), 3);

  EXPECT_EQ(board.scheduler.admit_arrivals(Time{1min}), Time{1h});
  EXPECT_THAT(board.place(), ElementsAre("t3"));
  board.end("t0");
  EXPECT_THAT(board.place(), ElementsAre("t2"));
  EXPECT_EQ(board.scheduler.admit_arrivals(Time{1h}), kNever);
  EXPECT_THAT(board.place(), ElementsAre("t1"));
}

TEST(Graph, SkipsAChainTooLongToRecurseOn) {
  Board board(chain_job(300'000));
  board.add_worker(1);
  board.place();
  board.end("t0", {.code = 1});
  EXPECT_EQ(board.counts(), (TaskCounts{.failed = 1, .skipped = 299'999}));
  EXPECT_TRUE(board.workflow().has_ended());
}

TEST(Graph, GoesOnFromWhatWasFinishedBeforeARestart) {
  Board board(graph_job({3, 3}, {{3, 0}, {0, 5}, {4, 1}, {1, 2}}), Board::one_pool(), {},
              [](StepIndex step, Listing& listing) {
                if (step == 1) {
                  listing.done = {0};
                  listing.failed = {1};
                }
              });
  board.add_worker(8);
  EXPECT_THAT(board.place(), ElementsAre("t0"));
  EXPECT_EQ(board.counts(), (TaskCounts{.waiting = 1, .running = 1, .done = 1, .failed = 1, .skipped = 2}));
}

TEST(Graph, KeepsATaskThatStartedThoughItsParentsResultWasNotOnDisk) {
  Board board(chain_job(3));
  const auto attempt = [](Serial serial) {
    return Attempt{AttemptId{serial + 1}, AttemptId{serial + 1}, {StepKey{1}, serial}, 1, {.cpus = 1}};
  };
  const WorkerId worker{9};
  EXPECT_THAT(
      board.scheduler.attach(worker, 0, {.size = {8, 0}}, {attempt(0), attempt(1)}, board.now, board.effects),
      IsEmpty());
  board.scheduler.set_open(worker, true);
  board.end("t0");
  EXPECT_THAT(board.place(), IsEmpty());
  board.end("t1");
  EXPECT_THAT(board.place(), ElementsAre("t2"));
}

TEST(Graph, RunsEachTaskOnceAcrossACrash) {
  World world;
  world.pool({.cpus = 2, .max = 1}).policy("fixed:1");
  world.graph({{.name = "split", .length = 1min, .step = "ends"},
               {.name = "left", .length = 1min, .parents = {"split"}},
               {.name = "right", .length = 3min, .parents = {"split"}},
               {.name = "join", .length = 1min, .parents = {"left", "right"}, .step = "ends"},
               {.name = "late", .length = 1min, .arrival = 10min}});
  world.run_for(150s);
  world.crash();
  world.run_for(10s);
  world.restart();
  world.finish();
  EXPECT_EQ(world.status().tasks(), TaskCounts{.done = 5});
  EXPECT_EQ(world.runs().size(), 5);
  const auto start = [&](const std::string& task) {
    return std::chrono::floor<std::chrono::seconds>(world.runs_of(task).at(0).started);
  };
  EXPECT_EQ(start("join"), Time{4min});
  EXPECT_EQ(start("late"), Time{10min});
}

TEST(Graph, ForecastsAChainWithinOneStepAndAFanIn) {
  const auto ahead = [](Job job) {
    for (Step& step : job.steps) {
      step.estimate = 1min;
    }
    const Board board(std::move(job));
    return forecast(board.workflow(), board.scheduler.slots(), {2, 2}, board.now);
  };
  const auto minutes = [](Duration length) {
    return std::chrono::round<std::chrono::minutes>(length).count();
  };
  EXPECT_EQ(minutes(ahead(chain_job(10)).time_left.value()), 10);
  const scheduling::Forecast fan_in = ahead(graph_job({1, 4}, {{1, 0}, {2, 0}, {3, 0}, {4, 0}}));
  EXPECT_EQ(minutes(fan_in.steps[0].opens - Time{}), 2);
  EXPECT_EQ(minutes(fan_in.time_left.value()), 3);
}

/// A seeded graph, run with changing priorities, failures and lost attempts, against a plain model.
class RandomGraph {
 public:
  static constexpr TaskIndex kTasks = 60;

  explicit RandomGraph(unsigned seed) : random_(seed), board_(draw_job()) {
    board_.add_worker(2);
    board_.add_worker(1);
  }

  void run() {
    for (bool is_busy = true; is_busy;) {
      if (random_() % 4 == 0) {
        draw_priorities();
      }
      for (const scheduling::Assignment& placed : board_.scheduler.place(board_.now, board_.effects)) {
        const TaskIndex task = graph().index_of(placed.task.step, placed.task.position);
        ASSERT_EQ(task, most_urgent());
        states_[task] = TaskState::kAssigned;
      }
      const auto running = board_.scheduler.assignments_of(kBoardJob);
      ASSERT_TRUE(running.size() == 3 || !most_urgent());
      is_busy = !running.empty();
      if (is_busy) {
        end(running[random_() % running.size()]);
      }
    }
    EXPECT_TRUE(board_.workflow().has_ended());
    EXPECT_EQ(board_.counts().skipped, std::ranges::count(states_, TaskState::kBlocked));
  }

 private:
  const TaskGraph& graph() const { return *board_.workflow().job().graph; }

  Job draw_job() {
    std::vector<TaskGraph::Edge> edges;
    for (TaskIndex child = 10; child < kTasks; ++child) {
      for (auto parents = random_() % 3; parents > 0; --parents) {
        // Times 7, so that edges run both ways between steps.
        edges.push_back({static_cast<TaskIndex>(random_() % child * 7 % kTasks), child * 7 % kTasks});
      }
    }
    return graph_job({20, 20, 20}, std::move(edges));
  }

  void draw_priorities() {
    Priorities priorities{.job = kBoardJob, .steps = {{}, {}, {}}};
    for (StepIndex step = 0; step < 3; ++step) {
      Priorities::OfStep& drawn = priorities.steps[step];
      drawn.all = static_cast<std::int64_t>(random_() % 5);
      drawn.tasks.resize(random_() % 2 * 20);
      std::ranges::generate(drawn.tasks, [this] { return static_cast<std::int64_t>(random_() % 5); });
      for (Position position = 0; position < 20; ++position) {
        priorities_[graph().index_of(step, position)] =
            drawn.tasks.empty() ? drawn.all : drawn.tasks[position];
      }
    }
    board_.scheduler.prioritise(priorities);
  }

  std::optional<TaskIndex> most_urgent() const {
    const auto is_done = [this](TaskIndex task) { return states_[task] == TaskState::kDone; };
    std::optional<TaskIndex> best;
    for (TaskIndex task = 0; task < kTasks; ++task) {
      if (states_[task] == TaskState::kBlocked && std::ranges::all_of(graph().parents(task), is_done) &&
          (!best || priorities_[task] > priorities_[*best])) {
        best = task;
      }
    }
    return best;
  }

  void end(const scheduling::Assignment& running) {
    TaskState& state = states_[graph().index_of(running.task.step, running.task.position)];
    const auto luck = random_() % 20;
    if (luck < 3) {
      board_.scheduler.gave_back(running.worker, {running.attempt.id}, board_.now, board_.effects);
      state = TaskState::kBlocked;
    } else {
      board_.end(running, {.code = luck == 3 ? 1 : 0});
      state = luck == 3 ? TaskState::kFailed : TaskState::kDone;
    }
  }

  std::mt19937 random_;
  Board board_;
  std::vector<TaskState> states_ = std::vector(kTasks, TaskState::kBlocked);
  std::vector<std::int64_t> priorities_ = std::vector<std::int64_t>(kTasks);
};

TEST(Graph, IsPlainListSchedulingByPriority) {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph(seed).run();
  }
}

}  // namespace
}  // namespace limber::testing
