#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "model/ids.hpp"
#include "model/problem.hpp"

namespace limber::store {

/// The files of one job, in `jobs/ID` under the state folder. Only its owner can enter.
struct JobFolder {
  JobId id{};
  /// Canonical, since local workers are recognised by it.
  std::filesystem::path path;

  std::filesystem::path journal() const { return path / "journal.db"; }
  std::filesystem::path output() const { return path / "output"; }
  std::filesystem::path worker_ticket() const { return path / "worker.ticket"; }
  std::filesystem::path control_ticket() const { return path / "control.ticket"; }
  std::filesystem::path coordinator_log() const { return path / "coordinator.log"; }
  std::filesystem::path worker_log() const { return path / "workers.log"; }
};

/// Held by a job's coordinator for as long as it lives, and not by the processes that it starts.
class CoordinatorLock {
 public:
  /// Nothing if another coordinator holds it.
  static Result<std::optional<CoordinatorLock>> take(const JobFolder& job);
  /// Looks without taking, so it never gets in a coordinator's way.
  static bool is_held(const JobFolder& job);

  CoordinatorLock(CoordinatorLock&& other) noexcept;
  CoordinatorLock& operator=(CoordinatorLock&& other) noexcept;
  ~CoordinatorLock();

 private:
  explicit CoordinatorLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

class StateFolder {
 public:
  /// `option` if it is not empty, else LIMBER_STATE, else `limber` in the XDG state folder. Creates nothing.
  static Result<StateFolder> locate(const std::string& option);

  /// Takes the next id. Several processes may do so at once.
  Result<JobFolder> create_job() const;
  /// By id, or `last` for the newest that has a journal.
  Result<JobFolder> find_job(std::string_view name) const;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path history() const { return path_ / "history.db"; }

 private:
  explicit StateFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace limber::store
