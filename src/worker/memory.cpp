#include "worker/memory.hpp"

#include <dirent.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <memory>
#include <string>

namespace limber::worker {
namespace {

std::map<pid_t, std::vector<pid_t>> members_of(const std::vector<pid_t>& groups) {
  std::map<pid_t, std::vector<pid_t>> members;
  for (const pid_t group : groups) {
    members.try_emplace(group);
  }
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir("/proc"), closedir);
  while (const dirent* entry = proc ? readdir(proc.get()) : nullptr) {
    const auto process = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (const auto group = members.find(process > 0 ? getpgid(process) : -1); group != members.end()) {
      group->second.push_back(process);
    }
  }
  return members;
}

Bytes resident_size(pid_t process) {
  Bytes mapped_pages = 0;
  Bytes resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(process) + "/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

Bytes proportional_size(pid_t process) {
  std::ifstream rollup("/proc/" + std::to_string(process) + "/smaps_rollup");
  Bytes kibibytes = 0;
  for (std::string word; rollup >> word;) {
    if (word == "Pss:" && rollup >> kibibytes) {
      return kibibytes * kKiB;
    }
  }
  // That of a set-user-id program cannot be read.
  return resident_size(process);
}

Bytes sum_of(const std::vector<pid_t>& processes, Bytes (*size)(pid_t)) {
  Bytes sum = 0;
  for (const pid_t process : processes) {
    sum += size(process);
  }
  return sum;
}

}  // namespace

std::map<pid_t, Bytes> memory_of_groups(const std::vector<pid_t>& groups, Bytes limit) {
  const auto members = members_of(groups);
  std::map<pid_t, Bytes> in_use;
  Bytes total = 0;
  for (const auto& [group, processes] : members) {
    total += in_use[group] = sum_of(processes, resident_size);
  }
  for (const auto& [group, processes] : members) {
    if (total > limit && processes.size() > 1) {
      in_use[group] = sum_of(processes, proportional_size);
    }
  }
  return in_use;
}

}  // namespace limber::worker
