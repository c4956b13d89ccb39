#include "store/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cctype>
#include <system_error>

namespace limber::store {

Problem system_problem(std::string_view action, const std::filesystem::path& file, int error) {
  std::string cause = std::generic_category().message(error);
  cause.front() = static_cast<char>(std::tolower(cause.front()));
  return {.cause = fmt::format("cannot {} {}: {}", action, file.string(), cause),
          .fix = error == ENOSPC || error == EDQUOT ? "free some space there" : ""};
}

Result<int> open_private(const std::filesystem::path& file, int flags) {
  const int descriptor = ::open(file.c_str(), O_RDWR | O_CLOEXEC | flags, 0600);
  if (descriptor < 0) {
    return fail(system_problem("open", file));
  }
  return descriptor;
}

Result<bool> try_lock(int descriptor, const std::filesystem::path& file) {
  struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(descriptor, F_OFD_SETLK, &whole) == 0) {
    return true;
  }
  if (errno == EAGAIN || errno == EACCES) {
    return false;
  }
  return fail(system_problem("lock", file));
}

Result<> sync_path(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return fail(system_problem("open", path));
  }
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (error != 0) {
    return fail(system_problem("write", path, error));
  }
  return {};
}

}  // namespace limber::store
