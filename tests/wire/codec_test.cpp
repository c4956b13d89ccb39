#include "wire/codec.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "model/limits.hpp"

namespace limber::wire {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

constexpr const char* kNotUtf8 = "caf\xe9 \xff\n";
constexpr Attempt kAttempt{AttemptId{0xffffff0000000001}, AttemptId{2}, {StepKey{3}, 4}, 5, {6, 7 * kGiB}};

Outcome outcome() {
  return {Ending::kIncomplete, 3, kNotUtf8, {1h, 2h, 5 * kGiB}, {0, 11, 12, true}};
}

order::Define define(Recipe recipe) {
  return {std::make_shared<const StepDefinition>(
      StepDefinition{StepKey{1}, JobId{2}, kNotUtf8, std::move(recipe), {"a", kNotUtf8}})};
}

std::vector<Order> orders() {
  return {order::Welcome{WorkerId{9}, 5min},
          define({Recipe::Form::kDirect,
                  {"gzip", "", kNotUtf8},
                  {"nice"},
                  {{"A", ""}, {kNotUtf8, kNotUtf8}},
                  "/folder",
                  "work",
                  "out",
                  "err",
                  {"in"},
                  {"o1", "o2"},
                  1h,
                  77}),
          define({.form = Recipe::Form::kItemIsCommand}),
          order::Assign{kAttempt, 8, {"", kNotUtf8}},
          order::Assign{kAttempt},
          order::Recall{},
          order::Stop{kAttempt.id},
          order::Stop{},
          order::Acknowledge{{kAttempt.id, kAttempt.lane}},
          order::Acknowledge{},
          order::Drain{},
          order::Dismiss{kNotUtf8},
          order::Dismiss{},
          order::Heartbeat{}};
}

std::vector<Report> reports() {
  return {report::Hello{WorkerId{9}, "instance", kNotUtf8, {limits::kCpus, kGiB}, {kAttempt, kAttempt}, 0s},
          report::Hello{.size = {1, 0}},
          report::Finished{kAttempt, outcome()},
          report::GaveBack{{kAttempt.id}},
          report::Drained{},
          report::Leaving{},
          report::Expiring{2min},
          report::Expiring{},
          report::Heartbeat{}};
}

JobStatus status() {
  return {JobId{7},
          kNotUtf8,
          JobState::kOverBudget,
          "auto",
          {{StepKey{1}, "dock", {1, 2, 3, 4, 5}, kNotUtf8}, {}},
          Time{500'000h},
          Time{500'001h},
          90s,
          {Money{410'000}, 3h, 16, 31},
          {Time{500'002h}, Money{}, Prefer::kCost},
          false,
          Money{1},
          Money{2},
          0s,
          Money{3},
          {{"cloud", 2, 3, "no capacity"}}};
}

TaskReport task() {
  TaskReport task{
      1, "dock", 2, kNotUtf8, {{StepKey{3}, 4}, 5, Verdict::kRerun, WorkerId{6}, Time{7h}, outcome(), 8}};
  task.attempt.outcome.output.offset = 9 * kGiB;
  return task;
}

TaskQuery query() {
  return {JobId{7}, kNotUtf8, 0, true, false, 2, 3, 4};
}

auto fields(const TaskQuery& query) {
  return std::tie(query.job, query.step, query.position, query.failed_only, query.skip_silent,
                  query.from_step, query.from_position, query.limit);
}

auto fields(const TaskReport& task) {
  return std::tie(task.step_index, task.step, task.position, task.item, task.attempt);
}

template <typename Kind>
Kind as_request(const Kind& request) {
  return std::get<Kind>(decode_request(encode_request(request)).value());
}

template <typename Kind>
Kind as_reply(const Kind& reply) {
  return std::get<Kind>(decode_reply(encode_reply(reply)).value());
}

template <typename Value>
std::string cause_of(const Result<Value>& decoded) {
  return decoded ? "none" : decoded.error().cause;
}

TEST(Codec, CarriesEveryOrder) {
  std::set<std::size_t> kinds;
  for (const Order& order : orders()) {
    EXPECT_TRUE(decode_order(encode_order(order)).value() == order) << order.index();
    kinds.insert(order.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Order>);
}

TEST(Codec, CarriesEveryReportAndOutput) {
  std::set<std::size_t> kinds;
  for (const Report& report : reports()) {
    EXPECT_TRUE(decode_from_worker(encode_report(report)).value() == FromWorker{report}) << report.index();
    kinds.insert(report.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Report>);
  const OutputPiece piece{10, "a\0\xff"s};
  EXPECT_TRUE(decode_from_worker(encode_output(piece)).value() == FromWorker{piece});
}

TEST(Codec, LeavesOutAResultsOffsetAndCutsItsDetail) {
  report::Finished finished{kAttempt, {.detail = std::string(kMiB, 'x'), .output = {.offset = 5}}};
  const FromWorker decoded = decode_from_worker(encode_report(finished)).value();
  finished.outcome.output.offset = 0;
  finished.outcome.detail.resize(16 * kKiB);
  EXPECT_TRUE(decoded == FromWorker{finished});
}

TEST(Codec, CarriesEveryRequest) {
  EXPECT_EQ(as_request(AskStatus{JobId{7}}).job, JobId{7});
  EXPECT_EQ(as_request(AskCancel{JobId{8}}).job, JobId{8});
  EXPECT_EQ(as_request(AskDecisions{JobId{9}}).job, JobId{9});
  const AskWaiting waiting{JobId{7}, kNotUtf8, 3};
  EXPECT_TRUE(as_request(waiting) == waiting);
  for (const AskChange& asked : {AskChange{JobId{7}, true, false, status().goal, {{kNotUtf8, 0}, {"b", 2}}},
                                 AskChange{.sets_budget = true}}) {
    EXPECT_TRUE(as_request(asked) == asked);
  }
  for (const TaskQuery& asked : {query(), TaskQuery{.skip_silent = true}}) {
    EXPECT_TRUE(fields(as_request(asked)) == fields(asked));
  }
}

TEST(Codec, CarriesEveryReply) {
  const Problem problem = as_reply(Problem{kNotUtf8, "fix", Place{}});
  EXPECT_EQ(problem.cause, kNotUtf8);
  EXPECT_EQ(problem.fix, "fix");
  EXPECT_FALSE(problem.place);
  EXPECT_TRUE(as_reply(status()) == status());
  EXPECT_TRUE(as_reply(JobStatus{}) == JobStatus{});
  const std::vector<DecisionRecord> decisions{{JobId{7}, Time{1h}, "cloud", -2, 3, kNotUtf8}, {}};
  EXPECT_TRUE(as_reply(decisions) == decisions);
  EXPECT_EQ(as_reply(Explanation{kNotUtf8}).text, kNotUtf8);
  EXPECT_TRUE(as_reply(std::vector<TaskReport>{}).empty());
  EXPECT_TRUE(fields(as_reply(std::vector{TaskReport{}, task()}).at(1)) == fields(task()));
}

TEST(Codec, RefusesValuesOutOfRange) {
  const auto ordered = [](const Order& order) { return cause_of(decode_order(encode_order(order))); };
  const auto reported = [](const Report& report) {
    return cause_of(decode_from_worker(encode_report(report)));
  };
  const auto finished = [&](const Outcome& result) { return reported(report::Finished{kAttempt, result}); };
  const auto replied = [](const Reply& reply) { return cause_of(decode_reply(encode_reply(reply))); };
  const std::string long_name(256, 'x');

  const std::vector<std::pair<std::string, std::string>> cases{
      {ordered(order::Welcome{WorkerId{1}, 0s}), "a lease is out of range: 0"},
      {ordered(order::Welcome{WorkerId{1}, Duration::max()}), "a lease"},
      {ordered(define({.form = Recipe::Form{3}})), "a command's form"},
      {ordered(define({})), "a step has no command"},
      {ordered(define({.run = {"true"}, .timeout = -1s})), "a timeout"},
      {ordered(define({.run = {"true"}, .max_output = -1})), "a cap on output"},
      {ordered(order::Assign{kAttempt, limits::kItemsInStep}), "a task's position"},
      {ordered(order::Assign{{.number = 0}}), "an attempt's number"},
      {ordered(order::Assign{}), "a number of cpus"},
      {reported(report::Hello{.size = {0, 0}}), "a number of cpus"},
      {reported(report::Hello{.size = {limits::kCpus + 1, 0}}), "a number of cpus"},
      {reported(report::Hello{.size = {1, -1}}), "an amount of memory"},
      {reported(report::Hello{.instance = long_name}), "a worker's instance is longer than 255 bytes"},
      {reported(report::Hello{.host = long_name}), "a host name"},
      {finished({.ending = Ending{8}}), "an ending"},
      {finished({.ending = Ending{-1}}), "an ending"},
      {finished({.usage = {.wall = -1us}}), "a wall time"},
      {finished({.usage = {.cpu = Duration::max()}}), "a cpu time"},
      {finished({.usage = {.peak_memory = -1}}), "a peak of memory"},
      {finished({.output = {.stdout_size = INT64_MAX}}), "the size of standard output"},
      {finished({.output = {.stderr_size = -1}}), "the size of standard error"},
      {cause_of(decode_from_worker(encode_output({2, "abc"}))), "the size of a task's output"},
      {cause_of(decode_request(encode_request(TaskQuery{.from_step = SIZE_MAX}))), "a page's first step"},
      {cause_of(decode_request(encode_request(AskChange{.max = {{"cloud", -1}}}))), "a pool's max"},
      {cause_of(decode_request(encode_request(AskChange{.goal = {.budget = Money{-1}}}))),
       "an amount of money"},
      {replied(JobStatus{.state = JobState{6}}), "a job's state"},
      {replied(JobStatus{.steps = {{.tasks = {.done = INT64_MAX}}}}), "a number of tasks"},
      {replied(JobStatus{.as_of = kNever}), "a time"},
      {replied(JobStatus{.bill = {.cost = {-1}}}), "a cost"},
      {replied(JobStatus{.pools = {{.ready = -1}}}), "a number of workers"},
      {replied(std::vector{TaskReport{.attempt = {.verdict = Verdict{4}}}}), "a verdict"},
      {replied(std::vector{TaskReport{.attempt = {.outcome = {.output = {.offset = -1}}}}}), "an offset"},
  };
  for (const auto& [cause, expected] : cases) {
    EXPECT_THAT(cause, HasSubstr("the other end sent a malformed message: " + expected));
  }
}

TEST(Codec, RefusesFramesOfNoKnownKind) {
  const std::string unknown_field = "\x7a\0"s;
  for (const auto& [frame, expected] :
       {std::pair{""s, "no known kind"}, {unknown_field, "no known kind"}, {"\xff"s, "cannot be parsed"}}) {
    EXPECT_THAT(cause_of(decode_order(frame)), HasSubstr(expected));
    EXPECT_THAT(cause_of(decode_from_worker(frame)), HasSubstr(expected));
    EXPECT_THAT(cause_of(decode_request(frame)), HasSubstr(expected));
    EXPECT_THAT(cause_of(decode_reply(frame)), HasSubstr(expected));
  }
}

std::string mutated(std::string frame, std::mt19937& random) {
  for (auto edits = 1 + random() % 4; edits > 0; --edits) {
    const std::size_t at = random() % (frame.size() + 1);
    const std::size_t removed = random() % 16 == 0 ? frame.size() : random() % 2;
    std::string inserted(random() % 16 == 0 ? random() % 40 : 1, '\0');
    std::generate(inserted.begin(), inserted.end(), std::ref(random));
    frame.replace(at, removed, inserted);
  }
  return frame;
}

/// 1 if the frame is accepted, in which case what it holds must itself survive a round trip.
template <typename Value>
int accepts(Result<Value> (*decode)(std::string_view), std::string (*encode)(const Value&),
            const std::string& frame) {
  const auto decoded = decode(frame);
  if (!decoded) {
    return 0;
  }
  const std::string again = encode(*decoded);
  EXPECT_EQ(encode(decode(again).value()), again);
  return 1;
}

std::string encode_from_worker(const FromWorker& message) {
  const auto* report = std::get_if<Report>(&message);
  return report != nullptr ? encode_report(*report) : encode_output(std::get<OutputPiece>(message));
}

TEST(Codec, SurvivesMutatedFrames) {
  std::vector<std::string> frames{"", encode_output({9, "text"}), encode_request(query()),
                                  encode_reply(status()), encode_reply(std::vector{task()})};
  for (const Order& order : orders()) {
    frames.push_back(encode_order(order));
  }
  for (const Report& report : reports()) {
    frames.push_back(encode_report(report));
  }
  std::mt19937 random(1);
  int accepted = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::string frame = mutated(frames[i % frames.size()], random);
    accepted += accepts(decode_order, encode_order, frame) +
                accepts(decode_from_worker, encode_from_worker, frame) +
                accepts(decode_request, encode_request, frame) + accepts(decode_reply, encode_reply, frame);
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace limber::wire
