#pragma once

#include <filesystem>
#include <string>

#include "model/units.hpp"

namespace limber::formats {

/// A file or a pipe, read up to a limit. Its refusals have no place.
class Input {
 public:
  /// `name` is what messages call it.
  Input(const std::filesystem::path& file, std::string name, Bytes limit);
  /// The descriptor stays open.
  Input(int descriptor, std::string name, Bytes limit);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  const std::string& name() const { return name_; }
  /// 0 where it cannot be known beforehand.
  Bytes size() const;

  /// Appends a whole block, or else all that is left, and says whether there may be more.
  bool append_block(std::string& text);
  std::string read_all();

 private:
  [[noreturn]] void refuse_for_errno() const;
  void check_size(Bytes size) const;

  std::string name_;
  Bytes limit_;
  Bytes taken_ = 0;
  bool owned_;
  int descriptor_;
};

}  // namespace limber::formats
