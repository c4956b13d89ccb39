// Machines that wait in their provider's queue for far longer than they take to boot.

#include <gmock/gmock.h>

#include "world.hpp"

namespace limber::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Duration kAges = 100'000h;

class Queued : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Policies, Queued, ::testing::Values("auto", "queue", "fixed:4"));

TEST_P(Queued, MachinesKeepTheirPlacesThroughFailedListingsAndARestart) {
  World world;
  world.pool({.boot = 10s, .max = 4, .behaviour = {.queue_wait = 1h}}).policy(GetParam());
  world.job("a: {each: {range: 1-40}, run: sleep 1h, estimate: 1h}").run_for(1min);
  world.set_listings_fail(true);
  world.run_for(5min);
  world.set_listings_fail(false);
  world.crash();
  world.restart();
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kDone);
  EXPECT_EQ(world.launches(), 4);
  EXPECT_THAT(world.warnings(), IsEmpty());
}

TEST(Queueing, AMachineThatHangsAfterItsTurnIsStillGivenUp) {
  World world;
  world.set_launches(World::Launches::kNeverCall);
  world.pool({.boot = 10s, .behaviour = {.queue_wait = 3h}}).policy("queue").tasks(1, 1s).run_for(1s);
  world.set_launches(World::Launches::kWork);
  world.finish();
  ASSERT_THAT(world.lives(), SizeIs(2));
  const sim::Life& hung = world.lives()[0];
  ASSERT_GT(hung.starts, Time{5min});
  EXPECT_GT(hung.ended.value(), hung.starts);
  EXPECT_LT(hung.ended.value(), hung.starts + 2min);
}

TEST(Queueing, ARequestThatIsNeverServedIsWithdrawnAfterADay) {
  World world;
  world.pool({.behaviour = {.queue_wait = kAges}}).policy("queue").tasks(1, 1s).run_for(23h);
  EXPECT_EQ(world.launches(), 1);
  EXPECT_THAT(world.engine().why_waiting({.job = JobId{1}}, world.now()).value(),
              HasSubstr("has 1 worker in its provider's queue"));
  world.site().pools[0].behaviour.queue_wait = {};
  world.finish();
  EXPECT_EQ(world.launches(), 2);
  EXPECT_THAT(world.warnings(), Contains(HasSubstr("it never left the queue")));
}

TEST(Queueing, AWaitThatIsBilledCountsAgainstTheBudgetAfterALongAbsence) {
  World world;
  world.pool({.price = 1, .boot = 10s, .behaviour = {.queue_wait = kAges}}).policy("queue").budget(2);
  world.tasks(1, 1s).run_for(1min);
  world.crash();
  world.run_for(20min);
  world.restart();
  world.finish();
  EXPECT_EQ(world.status().state, JobState::kOverBudget);
  EXPECT_LE(world.true_bill(), money(2));
  EXPECT_NEAR(amount(world.status().bill.cost), amount(world.true_bill()), 0.01);
}

}  // namespace
}  // namespace limber::testing
