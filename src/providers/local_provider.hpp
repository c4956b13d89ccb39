#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>

#include "providers/provider.hpp"

namespace limber::providers {

/// Workers as processes on this machine. Each has a session of its own, so that it outlives the coordinator
/// and does not hear the terminal's Ctrl-C. Its arguments are its tags.
class LocalProvider : public Provider {
 public:
  LocalProvider(Pool pool, Context context) : pool_(std::move(pool)), context_(std::move(context)) {}

  void launch(WorkerId worker, const MachineType& type, std::function<void(LaunchResult)> answer) override;
  void list(std::function<void(Inventory)> answer) override;
  void terminate(const std::vector<std::string>& provider_ids, std::function<void(Result<>)> answer) override;

 private:
  struct Process {
    WorkerId worker{};
    pid_t pid = 0;
    bool is_child = false;
    std::optional<std::chrono::steady_clock::time_point> told_to_end;
  };

  std::vector<std::string> tags() const;
  bool find_earlier_workers();
  static bool is_alive(const std::string& provider_id, const Process& process);

  Pool pool_;
  Context context_;
  /// By provider id: the process id and its start time, since process ids are reused.
  std::map<std::string, Process> processes_;
  bool has_searched_ = false;
};

}  // namespace limber::providers
