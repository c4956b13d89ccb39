// Sites, pools and policies, and workers that come and go.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <map>

#include "harness.hpp"

namespace limber::testing {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view kWideNarrowWide = R"(
steps:
  wide: {each: {range: 1-3}, run: hold wide}
  narrow: {after: [wide], run: hold narrow}
  again: {after: [narrow], each: {range: 1-3}, run: hold again}
)";

class Site : public Live {
 protected:
  /// When each worker had this event.
  std::map<std::string, double> times(const std::string& event) const {
    std::map<std::string, double> found;
    for (const Json& line : trace(event)) {
      found[line.at("worker")] = line.at("t");
    }
    return found;
  }

  /// Runs the job until its narrow step has started.
  Process& start_wide_narrow_wide(const std::string& options) {
    write("job.yaml", kWideNarrowWide);
    Process& job = start("run job.yaml --json --trace trace " + options);
    await_started(3);
    release("wide");
    await_started(4);
    return job;
  }

  Json finish_wide_narrow_wide(Process& job) {
    release("narrow");
    await_started(7);
    release();
    return job.wait().json();
  }

  void await_workers(std::size_t count) const {
    await(std::to_string(count) + " workers", [&] { return workers().size() == count; });
  }

  Process& start_worker(const std::string& options) {
    return start_shell("exec limber-worker --ticket '" + status().at("ticket").get<std::string>() + "' " +
                       options);
  }
};

/// A connection to this test's own coordinator, without its secret.
class Stranger {
 public:
  Stranger(const std::string& ticket, std::string_view words)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const auto port = static_cast<std::uint16_t>(std::stoi(ticket.substr(ticket.find("\nport ") + 6)));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    send(socket_, words.data(), words.size(), MSG_NOSIGNAL);
  }
  Stranger(const Stranger&) = delete;
  Stranger& operator=(const Stranger&) = delete;
  ~Stranger() { close(socket_); }

  /// Waits to be hung up on.
  std::size_t bytes_received() const {
    std::array<char, 4096> reply{};
    return std::max<ssize_t>(recv(socket_, reply.data(), reply.size(), MSG_WAITALL), 0);
  }

 private:
  int socket_;
};

TEST_F(Site, ComesFromTheOptionThenThisFolderThenTheConfigFolder) {
  const auto pool_used = [&](const std::string& options) {
    succeed("run --trace trace " + options + " -- true");
    return column(trace("worker_requested"), "pool");
  };
  EXPECT_THAT(pool_used(""), ElementsAre("local"));
  write("../config/limber/site.yaml", "pools: {configured: {provider: local}}");
  EXPECT_THAT(pool_used(""), ElementsAre("configured"));
  write_pool("cpus: 1");
  EXPECT_THAT(pool_used(""), ElementsAre("here"));
  write("other.yaml", "pools: {named: {provider: local}}");
  EXPECT_THAT(pool_used("--site other.yaml"), ElementsAre("named"));
}

TEST_F(Site, StepsRunOnThePoolsAndTypesThatSuitThem) {
  write("limber.site.yaml", R"(
pools:
  free: {provider: local, cpus: 1, max: 1}
  paid:
    provider: local
    max: 2
    types: [{name: small, cpus: 1, price: 1}, {name: large, cpus: 8, price: 9}]
)");
  write("job.yaml", R"(
steps:
  anywhere: {run: "true"}
  named: {after: [anywhere], pools: [paid], run: "true"}
  heavy: {after: [named], cpus: 8, run: "true"}
)");
  succeed("run job.yaml --trace trace");
  std::map<std::string, std::string> machines;
  for (const Json& worker : trace("worker_requested")) {
    machines[worker.at("worker")] = worker.value("type", worker.at("pool").get<std::string>());
  }
  const Lines used = column(trace("task_started"), "worker");
  ASSERT_THAT(used, SizeIs(3));
  EXPECT_EQ(machines[used[0]], "free");
  EXPECT_NE(machines[used[1]], "free");
  EXPECT_EQ(machines[used[2]], "large");
}

TEST_F(Site, TheBillAgreesWithTheTrace) {
  struct Case {
    std::string keys;
    double unit;
    double minimum;
  };
  for (const Case& each : {Case{"billing: 10ms", 0.01, 0}, Case{"billing: 1s", 1, 0},
                           Case{"billing: 1h", 3600, 0}, Case{"min_billed: 10m", 1, 600}}) {
    SCOPED_TRACE(each.keys);
    write_pool("cpus: 1, max: 2, boot: 0.2s, price: 3600, " + each.keys);
    const Json summary = succeed("run --json --trace trace --policy fixed:2 -- true ::: a b").json();
    const auto from = times("worker_requested");
    double held = 0;
    double cost = 0;
    for (const auto& [worker, end] : times("worker_released")) {
      const double seconds = end - from.at(worker);
      held += seconds;
      cost += std::max(std::ceil(seconds / each.unit - 1e-9) * each.unit, each.minimum);
    }
    EXPECT_NEAR(summary.at("worker_seconds"), held, 1e-4);
    EXPECT_NEAR(summary.at("cost"), cost, 1e-4);
    for (const auto& [worker, ready] : times("worker_ready")) {
      EXPECT_GE(ready - from.at(worker), 0.2);
    }
  }
}

TEST_F(Site, BillingFromTheStartBeginsBetweenTheBootAndTheFirstCall) {
  write_pool("cpus: 1, max: 1, boot: 0.5s, price: 3600, billed_from: start");
  const double billed = succeed("run --json --trace trace -- true").json().at("worker_seconds");
  const double end = times("worker_released").at("w1");
  EXPECT_GE(billed + 1e-4, end - times("worker_ready").at("w1"));
  EXPECT_LE(billed - 1e-4, end - times("worker_requested").at("w1") - 0.5);
}

TEST_F(Site, AutoShrinksAndGrowsWithTheWork) {
  write_pool("cpus: 1, max: 8, price: 1");
  Process& job = start_wide_narrow_wide("");
  await_workers(1);
  const Json summary = finish_wide_narrow_wide(job);
  EXPECT_EQ(summary.at("peak_workers"), 3);
  EXPECT_EQ(summary.at("launches"), 5) << job.err();
  EXPECT_THAT(job.err(), AllOf(ContainsRegex("\\+3 here"), ContainsRegex("-[12] here")));
}

TEST_F(Site, QueueKeepsIdleWorkersUntilTheirTimeIsUp) {
  write_pool("cpus: 1, max: 8");
  const Json summary = finish_wide_narrow_wide(start_wide_narrow_wide("--policy queue"));
  EXPECT_EQ(summary.at("policy"), "queue");
  EXPECT_EQ(summary.at("launches"), 3);
}

TEST_F(Site, QueueReleasesIdleWorkersDownToMin) {
  write_pool("cpus: 1, min: 2, max: 8");
  Process& job = start_wide_narrow_wide("--policy queue:idle=0.2s");
  await_workers(2);
  EXPECT_EQ(finish_wide_narrow_wide(job).at("launches"), 4);
}

TEST_F(Site, FixedHoldsItsWorkersFromStartToEnd) {
  write_pool("cpus: 1, max: 8");
  Process& job = start_wide_narrow_wide("--policy fixed:5");
  await_workers(5);
  EXPECT_EQ(finish_wide_narrow_wide(job).at("launches"), 5);
}

TEST_F(Site, NoPolicyExceedsMaxAndInitialWorkersAreAskedFor) {
  write_pool("cpus: 1, max: 2");
  for (const std::string policy : {"auto", "queue", "fixed:9"}) {
    EXPECT_EQ(succeed("run --json --array 1-9 --policy " + policy + " -- true").json().at("peak_workers"), 2);
  }
  write_pool("cpus: 1, initial: 3, max: 4");
  EXPECT_EQ(succeed("run --json -- true").json().at("launches"), 3);
}

TEST_F(Site, TheTraceTellsEachStoryInOrder) {
  write_pool("cpus: 2, max: 3");
  write("job.yaml", "steps: {a: {each: {range: 1-200}, retries: 1, run: 'test {} != 7'}}");
  EXPECT_EQ(limber("run job.yaml --trace trace").status, 1);
  std::map<std::string, std::string> workers;
  std::map<std::string, std::string> tasks;
  double before = 0;
  for (const Json& line : trace()) {
    EXPECT_GE(line.at("t"), std::exchange(before, line.at("t"))) << line;
    const std::string event = line.at("event");
    if (event.starts_with("worker_")) {
      workers[line.at("worker")] += event.substr(6);
      continue;
    }
    EXPECT_EQ(workers[line.at("worker")], "_requested_ready") << line;
    EXPECT_EQ(line.at("step"), "a");
    tasks[line.at("task")] +=
        line.at("attempt").dump() + (event == "task_started" ? "<" : line.at("ok").dump() + ">");
  }
  for (const auto& [worker, story] : workers) {
    EXPECT_THAT(story, ContainsRegex("^_requested(_ready)?_released$"));
  }
  EXPECT_THAT(tasks, SizeIs(200));
  for (const auto& [task, story] : tasks) {
    EXPECT_EQ(story, task == "a[7]" ? "1<1false>2<2false>" : "1<1true>");
  }
  EXPECT_THAT(column(trace("worker_requested"), "cpus"), Each("2"));
  EXPECT_THAT(column(trace("worker_requested"), "why"), Each(Not(IsEmpty())));
  EXPECT_THAT(column(trace("worker_released"), "why"), Each(Not(IsEmpty())));
}

TEST_F(Site, AKilledWorkerTakesItsTaskWithItAndCostsNoRetry) {
  write_pool("cpus: 1, max: 1");
  Process& job = start("run --json --trace trace -- 'hold a | cat'");
  await_started(1);
  await("the whole pipeline to start", [&] { return !processes("cat").empty(); });
  const std::vector<pid_t> first = processes("cat");
  kill(workers().at(0), SIGKILL);
  await_started(2);
  await("the first attempt to go", [&] { return processes("cat").size() == 1 && processes("cat") != first; });
  release();
  EXPECT_EQ(tally(job.wait().json()), "done: 1 done");
  EXPECT_THAT(ended(), ElementsAre("a"));
  EXPECT_THAT(column(trace("worker_lost"), "worker"), ElementsAre("w1"));
  EXPECT_THAT(job.err(), HasSubstr("worker w1 was lost"));
}

TEST_F(Site, AJobThatFindsNoFreePortIsNotKept) {
  Process& first = start("run -- hold 1");
  await_started(1);
  const std::string port =
      lines_of(shell(R"(sed -n 's/^port //p' "$LIMBER_STATE/jobs/1/worker.ticket")").out).at(0);
  write("limber.site.yaml", "{pools: {here: {provider: local}}, coordinator: {ports: " + port + "}}");
  const Ran second = limber("run -- true");
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr(port));
  EXPECT_EQ(status().at("job"), "1");
  release();
  EXPECT_EQ(first.wait().status, 0);
}

TEST_F(Site, ATaskThatKeepsKillingItsWorkerFails) {
  const Ran ran = limber("run -- 'kill -KILL $PPID; sleep 600'");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("command[1] failed: lost its worker"));
}

TEST_F(Site, AWorkerStartedByHandJoinsAndEndsWithTheJob) {
  write_pool("max: 0");
  Process& job = start("run --json --array 1-3 -- hold");
  await_tally("running: 3 waiting");
  EXPECT_THAT(job.err(), HasSubstr("started by hand"));
  Process& worker = start_worker("--cpus 3");
  await_started(3);
  EXPECT_THAT(succeed("status").out, HasSubstr("pool manual: 1 ready"));
  release();
  const Json summary = job.wait().json();
  EXPECT_EQ(tally(summary), "done: 3 done");
  EXPECT_EQ(summary.at("launches"), 0);
  EXPECT_EQ(worker.wait().status, 0);
}

TEST_F(Site, TasksRunAgainWhenAWorkerStartedByHandIsTerminatedOrKilled) {
  write_pool("max: 0");
  Process& job = start("run --json -- hold ::: a b");
  await_tally("running: 2 waiting");
  Process& terminated = start_worker("--cpus 1");
  Process& killed = start_worker("--cpus 1");
  await_started(2);
  terminated.signal(SIGTERM);
  killed.crash();
  EXPECT_EQ(terminated.wait().status, 0);
  await("their tasks to go", [&] { return processes("hold").empty(); });
  // The killed worker is given as long to return as the first plain line of progress takes to come.
  job.await_message("job 1: 0/2 done, ");

  release();
  Process& last = start_worker("--cpus 1");
  EXPECT_EQ(tally(job.wait().json()), "done: 2 done");
  EXPECT_EQ(last.wait().status, 0);
  EXPECT_THAT(ended(), UnorderedElementsAre("a", "b"));
}

TEST_F(Site, AStrangerGetsNothingAndHarmsNothing) {
  constexpr std::size_t kTlsAlert = 7;
  Process& job = start("run -j 1 --json --trace trace -- hold ::: a b");
  await_started(1);
  std::string ticket = read(job_folder() / "worker.ticket");
  EXPECT_THAT(ticket, HasSubstr("\naddress 127.0.0.1\nport "));

  const Stranger silent(ticket, "");
  EXPECT_LE(Stranger(ticket, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").bytes_received(), kTlsAlert);
  EXPECT_LE(Stranger(ticket, std::string(10'000, '\xFF')).bytes_received(), kTlsAlert);
  write("wrong.ticket", ticket.replace(ticket.find("\nsecret ") + 8, 64, 64, '0'));
  const Ran wrong = shell("limber-worker --ticket wrong.ticket --lease 0.5s");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, HasSubstr("secret"));

  EXPECT_EQ(tally(status()), "running: 1 running, 1 waiting");
  release();
  EXPECT_EQ(tally(job.wait().json()), "done: 2 done");
  EXPECT_THAT(trace("worker_ready"), SizeIs(1));
}

TEST_F(Site, SecretsStayInFilesThatOnlyTheirOwnerCanRead) {
  const Ran ran = shell("umask 0; limber run --trace trace -- 'cat /proc/$PPID/cmdline; env'");
  ASSERT_THAT(ran.out, HasSubstr("--ticket"));
  EXPECT_EQ(fs::status(job_folder()).permissions(), fs::perms::owner_all);
  for (const fs::directory_entry& file : fs::directory_iterator(job_folder())) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << file.path();
  }
  for (const char* name : {"worker.ticket", "control.ticket"}) {
    const std::string secret = lines_of(read(job_folder() / name)).back().substr(7);
    EXPECT_THAT(ran.out + ran.err + read("trace") + read(job_folder() / "workers.log"),
                Not(HasSubstr(secret)));
  }
}

}  // namespace
}  // namespace limber::testing
