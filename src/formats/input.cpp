#include "formats/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "formats/refusal.hpp"
#include "formats/text.hpp"
#include "model/limits.hpp"
#include "model/quantities.hpp"

namespace limber::formats {
namespace {

/// Longer than any item, so that a list's first block shows how its lines end.
constexpr std::size_t kBlock = 2 * limits::kItem;

}  // namespace

Input::Input(const std::filesystem::path& file, std::string name, Bytes limit)
    : name_(std::move(name)),
      limit_(limit),
      owned_(true),
      descriptor_(::open(file.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    refuse_for_errno();
  }
}

Input::Input(int descriptor, std::string name, Bytes limit)
    : name_(std::move(name)), limit_(limit), owned_(false), descriptor_(descriptor) {}

Input::~Input() {
  if (owned_) {
    ::close(descriptor_);
  }
}

Bytes Input::size() const {
  struct stat status {};
  const Bytes size = ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  check_size(size);
  return size;
}

bool Input::append_block(std::string& text) {
  if (taken_ == 0) {
    check_size(size());
  }
  std::size_t filled = text.size();
  text.resize(filled + kBlock);
  while (filled < text.size()) {
    const ssize_t count = ::read(descriptor_, &text[filled], text.size() - filled);
    if (count == 0) {
      text.resize(filled);
      return false;
    }
    if (count > 0) {
      filled += count;
      taken_ += count;
      check_size(taken_);
    } else if (errno != EINTR) {
      refuse_for_errno();
    }
  }
  return true;
}

std::string Input::read_all() {
  std::string text;
  text.reserve(size() + kBlock);
  while (append_block(text)) {
  }
  return text;
}

void Input::refuse_for_errno() const {
  const std::string reason = lower_case(std::generic_category().message(errno));
  refuse(Problem{.cause = fmt::format("cannot read \"{}\": {}", printable(name_, 400), reason)});
}

void Input::check_size(Bytes size) const {
  if (size > limit_) {
    refuse(Problem{.cause = fmt::format("\"{}\" is larger than the limit of {}", printable(name_, 400),
                                        size_text(limit_))});
  }
}

}  // namespace limber::formats
