#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "model/problem.hpp"
#include "model/units.hpp"

namespace limber::store {

/// What all the tasks of a journal printed, in one file; the journal holds the offsets. One thread reserves
/// and writes, while others may sync and read.
class OutputFile {
 public:
  enum class Access { kRead, kAppend };

  /// kAppend creates it.
  static Result<std::unique_ptr<OutputFile>> open(const std::filesystem::path& file, Access access);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Gives the offset of a fresh stretch at the end.
  Bytes reserve(Bytes size);
  Result<> write(Bytes offset, std::string_view data);
  /// Puts all earlier writes on disk. Costs nothing if there were none.
  Result<> sync();

  /// Hands the stretch to `take` in pieces of bounded size, and stops at the first problem.
  Result<> read(Bytes offset, Bytes size, const std::function<Result<>(std::string_view)>& take) const;

 private:
  OutputFile(std::filesystem::path file, int descriptor, Bytes size);

  std::filesystem::path file_;
  int descriptor_;
  Bytes end_;
  std::atomic<bool> unsynced_ = false;
};

}  // namespace limber::store
