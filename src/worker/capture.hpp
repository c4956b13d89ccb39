#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/outcome.hpp"
#include "model/problem.hpp"
#include "worker/descriptor.hpp"

namespace limber::worker {

/// One unlinked file of equal blocks for all of a worker's tasks, so that kept output costs no descriptors.
/// It is created when first needed.
class Spill {
 public:
  static constexpr Bytes kBlock = 64 * kKiB;

  explicit Spill(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Takes kBlock bytes, and says where they are.
  Result<Bytes> store(std::string_view block);
  void append_to(std::string& text, Bytes offset, Bytes size) const;
  void release(const std::vector<Bytes>& blocks);

 private:
  std::filesystem::path folder_;
  Descriptor file_;
  Bytes end_ = 0;
  std::vector<Bytes> free_;
};

/// What a task wrote to one stream: all of it up to a cap, else its head, a line that marks the cut, and its
/// tail. Holds a few blocks in memory at most.
class Capture {
 public:
  Capture(std::shared_ptr<Spill> spill, Bytes cap);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { spill_->release(blocks_); }

  void append(std::string_view data);
  /// Once, after the last append and before any of the rest.
  void finish();

  Bytes size() const { return std::ssize(blocks_) * Spill::kBlock + std::ssize(buffer_); }
  bool is_cut() const { return dropped_ > 0; }
  /// Why output within the cap was lost, if any was.
  std::optional<std::string> loss() const;
  /// Appends the bytes from `offset` on, but no more than `most`.
  void append_to(std::string& text, Bytes offset, Bytes most) const;

 private:
  void trim_tail();

  std::shared_ptr<Spill> spill_;
  Bytes cap_;
  Bytes tail_limit_;
  Bytes head_limit_;
  /// The head is these blocks, then the buffer.
  std::vector<Bytes> blocks_;
  std::string buffer_;
  bool head_ends_line_ = true;
  std::string tail_;
  Bytes dropped_ = 0;
  std::string spill_problem_;
};

/// What one attempt printed.
struct TaskOutput {
  TaskOutput(const std::shared_ptr<Spill>& spill, Bytes cap) : out(spill, cap), err(spill, cap) {}

  Output sizes() const {
    return {.stdout_size = out.size(), .stderr_size = err.size(), .cut = out.is_cut() || err.is_cut()};
  }
  /// From standard output, then standard error, as one text. No more than `most` bytes.
  std::string read(Bytes offset, Bytes most) const;

  Capture out;
  Capture err;
};

}  // namespace limber::worker
