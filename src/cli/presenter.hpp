#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/detachment.hpp"
#include "cli/trace_file.hpp"
#include "runtime/coordinator.hpp"

namespace limber::cli {

/// Shows a running job to whoever started it.
class Presenter : public runtime::Watcher {
 public:
  struct Setting {
    const Arguments& arguments;
    store::JobFolder folder;
    const Job& job;
    Time started;
    bool keeps_order = false;
    /// Nobody needs to hear of the one worker of the default site.
    bool shows_pools = false;
    std::optional<Detachment> detachment;
  };

  Presenter(Setting setting, const store::OutputFile& output, TraceFile trace);

  void on_started(const JobStatus& status) override;
  void on_notice(Time when, const Notice& notice) override;
  void on_recorded(const std::vector<runtime::NotableAttempt>& attempts, TaskRef first_unsettled) override;
  bool on_progress(const JobStatus& status) override;
  void on_interrupted(bool at_once, const JobStatus& status) override;

  /// Writes all that is held back. Fails if some of the tasks' output could not be written.
  Result<> finish();

 private:
  void remark(std::string line);
  void note_resize(Time when, const notice::PoolResized& resized);
  void say_resize();
  void present(const runtime::NotableAttempt& notable);

  Setting setting_;
  TraceFile trace_;
  Console console_;
  bool has_bar_;
  Time next_plain_line_ = kNever;
  std::string last_plain_line_;
  /// Like changes that come close together are told as one.
  std::optional<std::pair<Time, notice::PoolResized>> resize_;
  /// With -k: results that wait for earlier ones.
  std::map<TaskRef, runtime::NotableAttempt> held_back_;
};

}  // namespace limber::cli
