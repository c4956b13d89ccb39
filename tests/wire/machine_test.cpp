#include "wire/machine.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include "support/scratch.hpp"

namespace limber::wire {
namespace {

std::string mount_line(const std::string& root, const std::filesystem::path& point,
                       const std::string& ending) {
  return "37 36 0:33 " + root + " " + point.string() + " rw,relatime shared:9 - " + ending + "\n";
}

TEST(Machine, HonoursTheAffinityMask) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(usable_resources().cpus, 1);
  sched_setaffinity(0, sizeof before, &before);
}

TEST(Machine, TakesTheLeastLimitAmongAncestorsInVersion2) {
  const testing::Scratch scratch;
  scratch.write("proc/self/mountinfo", mount_line("/", scratch / "cg", "cgroup2 cgroup2 rw"));
  scratch.write("proc/self/cgroup", "0::/job/step\n");
  scratch.write("cg/job/step/memory.max", "max\n");
  scratch.write("cg/job/step/cpu.max", "max 100000\n");
  scratch.write("cg/other/memory.max", "4096\n");
  EXPECT_EQ(usable_resources(scratch / "proc"), usable_resources(scratch / "nothing"));

  scratch.write("cg/job/memory.max", "1048576\n");
  scratch.write("cg/cpu.max", "50000 100000\n");
  EXPECT_EQ(usable_resources(scratch / "proc"), (Resources{1, kMiB}));
}

TEST(Machine, FindsItsVersion1CgroupsInAContainer) {
  const testing::Scratch scratch;
  scratch.write("proc/self/mountinfo", mount_line("/box", scratch / "cpu", "cgroup cgroup rw,cpu,cpuacct") +
                                           mount_line("/box", scratch / "memory", "cgroup cgroup rw,memory"));
  scratch.write("proc/self/cgroup", "4:memory:/box/mine\n3:pids:/box/other\n2:cpu,cpuacct:/box\n0::/\n");
  scratch.write("cpu/cpu.cfs_quota_us", "100000\n");
  scratch.write("cpu/cpu.cfs_period_us", "100000\n");
  scratch.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  scratch.write("memory/mine/memory.limit_in_bytes", "1048576\n");
  scratch.write("memory/other/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(usable_resources(scratch / "proc"), (Resources{1, kMiB}));
}

}  // namespace
}  // namespace limber::wire
