#include "worker/capture.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "model/quantities.hpp"
#include "worker/wording.hpp"

namespace limber::worker {
namespace {

constexpr Bytes kLongestTail = 64 * kKiB;

bool write_all(int file, std::string_view data, Bytes offset) {
  while (!data.empty()) {
    const ssize_t written = pwrite(file, data.data(), data.size(), offset);
    if (written <= 0) {
      return false;
    }
    data.remove_prefix(written);
    offset += written;
  }
  return true;
}

}  // namespace

Result<Bytes> Spill::store(std::string_view block) {
  if (!file_) {
    std::string name = folder_ / "limber-output-XXXXXX";
    file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (file_) {
      unlink(name.c_str());
    }
  }
  const Bytes offset = free_.empty() ? end_ : free_.back();
  if (!file_ || !write_all(file_.get(), block, offset)) {
    const std::string cause = error_text();
    return fail("cannot write to " + printable(folder_.native()) + ": " + cause,
                "make room there, or set TMPDIR to another folder");
  }
  if (free_.empty()) {
    end_ += kBlock;
  } else {
    free_.pop_back();
  }
  return offset;
}

void Spill::append_to(std::string& text, Bytes offset, Bytes size) const {
  const std::size_t begin = text.size();
  text.resize(begin + size);
  const Bytes got = std::max<Bytes>(0, pread(file_.get(), &text[begin], size, offset));
  // The size has been promised, so what a failing disk withholds must still take its place.
  text.replace(begin + got, size - got, size - got, '?');
}

void Spill::release(const std::vector<Bytes>& blocks) {
  free_.insert(free_.end(), blocks.rbegin(), blocks.rend());
  if (!blocks.empty() && std::ssize(free_) * kBlock == end_) {
    *this = Spill(folder_);
  }
}

Capture::Capture(std::shared_ptr<Spill> spill, Bytes cap)
    : spill_(std::move(spill)),
      cap_(cap),
      tail_limit_(std::min(kLongestTail, cap / 2)),
      head_limit_(cap - tail_limit_) {}

void Capture::append(std::string_view data) {
  while (!data.empty() && size() < head_limit_) {
    const std::string_view part =
        data.substr(0, std::min(head_limit_ - size(), Spill::kBlock - std::ssize(buffer_)));
    data.remove_prefix(part.size());
    buffer_ += part;
    head_ends_line_ = buffer_.ends_with('\n');
    if (std::ssize(buffer_) < Spill::kBlock) {
      continue;
    }
    if (const auto block = spill_->store(buffer_)) {
      blocks_.push_back(*block);
      buffer_.clear();
    } else {
      spill_problem_ = to_text(block.error());
      head_limit_ = size();
    }
  }
  tail_ += data;
  if (std::ssize(tail_) > 2 * tail_limit_) {
    trim_tail();
  }
}

void Capture::trim_tail() {
  const Bytes excess = std::max<Bytes>(0, std::ssize(tail_) - tail_limit_);
  tail_.erase(0, excess);
  dropped_ += excess;
}

void Capture::finish() {
  trim_tail();
  if (is_cut()) {
    buffer_ += head_ends_line_ ? "" : "\n";
    buffer_ += "[limber: " + size_text(dropped_) + " of output cut here; " +
               loss().value_or("max_output is " + size_text(cap_)) + "]\n";
  }
  buffer_ += std::exchange(tail_, {});
}

std::optional<std::string> Capture::loss() const {
  return is_cut() && !spill_problem_.empty() ? std::optional(spill_problem_) : std::nullopt;
}

void Capture::append_to(std::string& text, Bytes offset, Bytes most) const {
  const Bytes spilled = std::ssize(blocks_) * Spill::kBlock;
  const Bytes end = std::min(offset + most, size());
  while (offset < std::min(end, spilled)) {
    const Bytes within = offset % Spill::kBlock;
    const Bytes count = std::min(Spill::kBlock - within, end - offset);
    spill_->append_to(text, blocks_[offset / Spill::kBlock] + within, count);
    offset += count;
  }
  if (offset < end) {
    text.append(buffer_, offset - spilled, end - offset);
  }
}

std::string TaskOutput::read(Bytes offset, Bytes most) const {
  std::string text;
  out.append_to(text, offset, most);
  err.append_to(text, std::max<Bytes>(0, offset - out.size()), most - std::ssize(text));
  return text;
}

}  // namespace limber::worker
