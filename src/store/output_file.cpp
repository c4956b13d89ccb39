#include "store/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "store/files.hpp"

namespace limber::store {
namespace {

constexpr Bytes kPiece = 256 * kKiB;

}  // namespace

Result<std::unique_ptr<OutputFile>> OutputFile::open(const std::filesystem::path& file, Access access) {
  const int flags = access == Access::kAppend ? O_RDWR | O_CREAT : O_RDONLY;
  const int descriptor = ::open(file.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    return fail(system_problem("open", file));
  }
  std::unique_ptr<OutputFile> output(new OutputFile(file, descriptor, lseek(descriptor, 0, SEEK_END)));
  if (output->end_ < 0) {
    return fail(system_problem("open", file));
  }
  return output;
}

OutputFile::OutputFile(std::filesystem::path file, int descriptor, Bytes size)
    : file_(std::move(file)), descriptor_(descriptor), end_(size) {}

OutputFile::~OutputFile() {
  close(descriptor_);
}

Bytes OutputFile::reserve(Bytes size) {
  return std::exchange(end_, end_ + size);
}

Result<> OutputFile::write(Bytes offset, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = pwrite(descriptor_, data.data(), data.size(), offset);
    if (written < 0) {
      return fail(system_problem("write", file_));
    }
    unsynced_ = true;
    data.remove_prefix(written);
    offset += written;
  }
  return {};
}

Result<> OutputFile::sync() {
  if (unsynced_.exchange(false) && fdatasync(descriptor_) != 0) {
    unsynced_ = true;
    return fail(system_problem("write", file_));
  }
  return {};
}

Result<> OutputFile::read(Bytes offset, Bytes size,
                          const std::function<Result<>(std::string_view)>& take) const {
  std::string piece(std::clamp<Bytes>(size, 0, kPiece), '\0');
  while (size > 0) {
    const ssize_t got = pread(descriptor_, piece.data(), std::min(size, kPiece), offset);
    if (got < 0) {
      return fail(system_problem("read", file_));
    }
    if (got == 0) {
      return fail(fmt::format("{} is cut short, so this task's output is lost", file_.string()));
    }
    LIMBER_TRY(take(std::string_view(piece).substr(0, got)));
    offset += got;
    size -= got;
  }
  return {};
}

}  // namespace limber::store
