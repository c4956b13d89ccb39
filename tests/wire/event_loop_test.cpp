#include "wire/event_loop.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <thread>

#include "run_until.hpp"

namespace limber::wire {
namespace {

/// The reading end of a pipe that holds `text`, and whose other end is closed.
int pipe_holding(const std::string& text) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  EXPECT_EQ(write(ends[1], text.data(), text.size()), std::ssize(text));
  close(ends[1]);
  return ends[0];
}

TEST(EventLoop, RunsPostedWorkInOrderFromAnyThread) {
  EventLoop loop;
  std::string order;
  std::thread other([&] {
    loop.post([&] { order += 'a'; });
    loop.post([&] { order += 'b'; });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  other.join();
  EXPECT_EQ(order, "ab");
}

TEST(Timer, FiresOnceAtTheEarliestTime) {
  EventLoop loop;
  std::vector<Time> fired;
  Timer timer(loop, [&] { fired.push_back(loop.now()); });
  const Time soon = loop.now() + 2ms;
  for (const Time when : {kNever, kNever - 1us, soon + 1h, soon + 3ms, soon, soon + 1h, kNever}) {
    timer.fire_by(when);
  }
  run_for(loop, 20ms);
  ASSERT_EQ(fired.size(), 1);
  EXPECT_GE(fired[0], soon);

  timer.fire_by(Time::min());
  run_until(loop, [&] { return fired.size() == 2; });
}

TEST(Timer, DoesNotFireForADistantTime) {
  EventLoop loop;
  Timer timer(loop, [] { ADD_FAILURE(); });
  timer.fire_by(kNever - 1us);
  run_for(loop, 5ms);
}

TEST(Timer, FiresOnceWhenMovedEarlierAfterItRanOut) {
  EventLoop loop;
  int fired = 0;
  Timer second(loop, [&] { ++fired; });
  Timer first(loop, [&] { second.fire_by(Time{}); });
  first.fire_by(loop.now());
  second.fire_by(loop.now() + 1ms);
  std::this_thread::sleep_for(2ms);
  run_until(loop, [&] { return fired > 0; });
  run_for(loop, 5ms);
  EXPECT_EQ(fired, 1);
}

TEST(Timer, CanDestroyItselfAndAnotherThatIsDue) {
  EventLoop loop;
  std::array<std::optional<Timer>, 2> timers;
  int fired = 0;
  for (auto& timer : timers) {
    timer.emplace(loop, [&] {
      timers[0].reset();
      timers[1].reset();
      ++fired;
    });
    timer->fire_by(loop.now());
  }
  run_for(loop, 5ms);
  EXPECT_EQ(fired, 1);
}

TEST(ReadWatch, CallsAgainForWhatWasLeftUnreadAndForTheEnd) {
  EventLoop loop;
  std::string text;
  int ends = 0;
  std::optional<ReadWatch> watch;
  watch.emplace(loop, pipe_holding("abc"), [&] {
    char letter = 0;
    if (read(watch->descriptor(), &letter, 1) == 1) {
      text += letter;
    } else if (++ends == 2) {
      watch.reset();
    }
  });
  const int descriptor = watch->descriptor();
  EXPECT_NE(fcntl(descriptor, F_GETFL) & O_NONBLOCK, 0);
  run_until(loop, [&] { return !watch; });
  EXPECT_EQ(text, "abc");
  EXPECT_EQ(fcntl(descriptor, F_GETFD), -1);
}

TEST(ReadWatch, IsQuietWithNothingToReadOrWhilePaused) {
  EventLoop loop;
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  int calls = 0;
  ReadWatch watch(loop, ends[0], [&] { ++calls; });
  run_for(loop, 5ms);
  watch.pause();
  close(ends[1]);
  run_for(loop, 5ms);
  EXPECT_EQ(calls, 0);
  watch.resume();
  run_until(loop, [&] { return calls > 0; });
}

TEST(ReadWatch, SharesTheLoopWhenAlwaysReadable) {
  EventLoop loop;
  std::array<int, 3> calls{};
  const ReadWatch with_data(loop, pipe_holding("x"), [&] { ++calls[0]; });
  const ReadWatch at_end(loop, pipe_holding(""), [&] { ++calls[1]; });
  const ReadWatch not_a_pipe(loop, open("/dev/null", O_RDONLY), [&] { ++calls[2]; });
  run_until(loop, [&] { return calls[0] > 100; });
  EXPECT_NEAR(calls[1], calls[0], 2);
  EXPECT_NEAR(calls[2], calls[0], 2);
}

TEST(ReadWatch, CanDestroyItselfAndAnotherThatIsDue) {
  EventLoop loop;
  std::array<std::optional<ReadWatch>, 2> watches;
  int calls = 0;
  for (auto& watch : watches) {
    watch.emplace(loop, pipe_holding("x"), [&] {
      watches[0].reset();
      watches[1].reset();
      ++calls;
    });
  }
  run_until(loop, [&] { return calls > 0; });
  run_for(loop, 5ms);
  EXPECT_EQ(calls, 1);
}

TEST(SignalWatch, PassesOnSignalsEvenIfTheyWereBlocked) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  EventLoop loop;
  std::vector<int> seen;
  std::optional<SignalWatch> watch;
  watch.emplace(loop, std::vector{SIGUSR1, SIGUSR2}, [&](int signal) {
    if (signal == SIGUSR2) {
      watch.reset();
    }
    seen.push_back(signal);
  });
  raise(SIGUSR1);
  raise(SIGUSR2);
  run_until(loop, [&] { return !watch; });
  EXPECT_EQ(seen, (std::vector{SIGUSR1, SIGUSR2}));
}

}  // namespace
}  // namespace limber::wire
