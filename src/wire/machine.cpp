#include "wire/machine.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "model/limits.hpp"

namespace limber::wire {
namespace {

namespace fs = std::filesystem;

struct CgroupMount {
  /// The cgroup that appears at `point`. In a container, it is not the top one.
  fs::path root;
  fs::path point;
  /// With commas between them. Empty for version 2.
  std::string options;
};

std::vector<CgroupMount> cgroup_mounts(const fs::path& proc) {
  std::vector<CgroupMount> mounts;
  std::ifstream table(proc / "self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    std::istringstream stream(line);
    const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
    // A line ends with the type, the source and the options.
    if (words.size() >= 10 && words.end()[-3].starts_with("cgroup")) {
      mounts.push_back({words[3], words[4], words.end()[-3] == "cgroup2" ? "" : words.back()});
    }
  }
  return mounts;
}

/// The folders of this process's cgroups, and of those of their ancestors that it can see.
std::vector<fs::path> cgroup_folders(const fs::path& proc) {
  const std::vector<CgroupMount> mounts = cgroup_mounts(proc);
  std::vector<fs::path> folders;
  std::ifstream table(proc / "self/cgroup");
  for (std::string id, controllers, group;
       std::getline(table, id, ':') && std::getline(table, controllers, ':') && std::getline(table, group);) {
    for (const CgroupMount& mount : mounts) {
      const fs::path below = fs::path(group).lexically_relative(mount.root);
      const bool same_hierarchy =
          ("," + mount.options + ",").find("," + controllers + ",") != std::string::npos;
      if (!same_hierarchy || below.empty() || *below.begin() == "..") {
        continue;
      }
      folders.push_back(mount.point);
      for (const fs::path& name : below) {
        folders.push_back(folders.back() / name);
      }
    }
  }
  return folders;
}

/// 0 where there is no file, or it says "max".
std::int64_t number_in(const fs::path& file) {
  std::int64_t value = 0;
  std::ifstream(file) >> value;
  return value;
}

/// Not above 0 where there is no quota.
std::int64_t cpu_quota(const fs::path& folder) {
  std::int64_t quota = number_in(folder / "cpu.cfs_quota_us");
  std::int64_t period = number_in(folder / "cpu.cfs_period_us");
  std::ifstream(folder / "cpu.max") >> quota >> period;
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

int cpus_in_affinity_mask() {
  std::vector<cpu_set_t> mask(limits::kCpus / CPU_SETSIZE);
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  return sched_getaffinity(0, size, mask.data()) == 0 ? CPU_COUNT_S(size, mask.data()) : 1;
}

}  // namespace

Resources usable_resources(const fs::path& proc) {
  std::int64_t cpus = cpus_in_affinity_mask();
  Bytes memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto lower = [](std::int64_t& amount, std::int64_t limit) {
    amount = limit > 0 ? std::min(amount, limit) : amount;
  };
  for (const fs::path& folder : cgroup_folders(proc)) {
    lower(cpus, cpu_quota(folder));
    lower(memory, number_in(folder / "memory.max"));
    lower(memory, number_in(folder / "memory.limit_in_bytes"));
  }
  return {.cpus = static_cast<int>(cpus), .memory = memory};
}

Resources offered_resources() {
  Resources offered = usable_resources();
  offered.memory -= offered.memory / 10;
  return offered;
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace limber::wire
