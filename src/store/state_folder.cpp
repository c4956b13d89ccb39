#include "store/state_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <utility>
#include <vector>

#include "store/files.hpp"

namespace limber::store {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path default_folder() {
  if (const std::string state = variable("LIMBER_STATE"); !state.empty()) {
    return state;
  }
  // The XDG specification says to ignore a relative path.
  if (const fs::path xdg = variable("XDG_STATE_HOME"); xdg.is_absolute()) {
    return xdg / "limber";
  }
  const fs::path home = variable("HOME");
  return home.empty() ? fs::path() : home / ".local/state/limber";
}

fs::path lock_file(const JobFolder& job) {
  return job.path / "coordinator.lock";
}

std::optional<JobId> parse_id(std::string_view text) {
  std::uint32_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  return error == std::errc() && end == text.end() ? std::optional(JobId{id}) : std::nullopt;
}

Result<> make_private_folders(const fs::path& folder) {
  fs::path partial;
  for (const fs::path& name : folder) {
    partial /= name;
    if (mkdir(partial.c_str(), 0700) != 0 && errno != EEXIST) {
      Problem problem = system_problem("create the folder", partial);
      problem.fix = "choose another state folder with --state or LIMBER_STATE";
      return fail(problem);
    }
  }
  return {};
}

/// Newest first.
Result<std::vector<JobId>> job_ids(const fs::path& jobs) {
  std::vector<JobId> ids;
  std::error_code error;
  for (fs::directory_iterator entry(jobs, error), end; !error && entry != end; entry.increment(error)) {
    if (const auto id = parse_id(entry->path().filename().native())) {
      ids.push_back(*id);
    }
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return fail(system_problem("read the folder", jobs, error.value()));
  }
  std::sort(ids.rbegin(), ids.rend());
  return ids;
}

JobFolder folder_in(const fs::path& jobs, JobId id) {
  return {.id = id, .path = jobs / std::to_string(number(id))};
}

Result<JobFolder> resolved(const JobFolder& job) {
  std::error_code error;
  fs::path path = fs::canonical(job.path, error);
  if (error) {
    return fail(system_problem("open the folder", job.path, error.value()));
  }
  return JobFolder{.id = job.id, .path = std::move(path)};
}

}  // namespace

Result<std::optional<CoordinatorLock>> CoordinatorLock::take(const JobFolder& job) {
  const Result<int> descriptor = open_private(lock_file(job), O_CREAT);
  LIMBER_TRY(descriptor);
  CoordinatorLock lock(*descriptor);
  const Result<bool> taken = try_lock(*descriptor, lock_file(job));
  LIMBER_TRY(taken);
  return *taken ? std::optional(std::move(lock)) : std::nullopt;
}

bool CoordinatorLock::is_held(const JobFolder& job) {
  const CoordinatorLock file(::open(lock_file(job).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return file.descriptor_ >= 0 && fcntl(file.descriptor_, F_OFD_GETLK, &whole) == 0 &&
         whole.l_type != F_UNLCK;
}

CoordinatorLock::CoordinatorLock(CoordinatorLock&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

CoordinatorLock& CoordinatorLock::operator=(CoordinatorLock&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

CoordinatorLock::~CoordinatorLock() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

Result<StateFolder> StateFolder::locate(const std::string& option) {
  const fs::path folder = option.empty() ? default_folder() : fs::path(option);
  if (folder.empty()) {
    return fail("there is no state folder, since HOME is not set", "name one with --state or LIMBER_STATE");
  }
  std::error_code error;
  fs::path path = fs::absolute(folder, error);
  if (error) {
    return fail(system_problem("find the state folder", folder, error.value()));
  }
  return StateFolder(std::move(path));
}

Result<JobFolder> StateFolder::create_job() const {
  const fs::path jobs = path_ / "jobs";
  LIMBER_TRY(make_private_folders(jobs));
  const auto ids = job_ids(jobs);
  LIMBER_TRY(ids);
  for (std::uint32_t last = ids->empty() ? 0 : number(ids->front());
       last < std::numeric_limits<std::uint32_t>::max(); ++last) {
    const JobFolder job = folder_in(jobs, JobId{last + 1});
    if (mkdir(job.path.c_str(), 0700) == 0) {
      return resolved(job);
    }
    if (errno != EEXIST) {
      return fail(system_problem("create the folder", job.path));
    }
  }
  return fail(fmt::format("{} has no job id left", jobs.string()), "remove its highest-numbered folder");
}

Result<JobFolder> StateFolder::find_job(std::string_view name) const {
  const std::optional<JobId> wanted = parse_id(name);
  if (!wanted && name != "last") {
    return fail(fmt::format("\"{}\" is not a job id", printable(name)), "give a job's number, or `last`");
  }
  const fs::path jobs = path_ / "jobs";
  const auto ids = job_ids(jobs);
  LIMBER_TRY(ids);
  if (std::find(ids->begin(), ids->end(), wanted) != ids->end()) {
    return resolved(folder_in(jobs, *wanted));
  }
  const auto newest = std::find_if(ids->begin(), ids->end(), [&](JobId id) {
    std::error_code ignored;
    return fs::exists(folder_in(jobs, id).journal(), ignored);
  });
  if (newest == ids->end()) {
    return fail(fmt::format("there are no jobs yet in {}", path_.string()),
                "start one with `limber run`, or name another state folder with --state");
  }
  if (wanted) {
    return fail(fmt::format("there is no job {} in {}", number(*wanted), path_.string()),
                fmt::format("the newest is job {}", number(*newest)));
  }
  return resolved(folder_in(jobs, *newest));
}

}  // namespace limber::store
