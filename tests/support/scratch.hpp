#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace limber::testing {

/// A fresh folder that is removed, with all that is in it, at the end of the test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Creates the file and the folders above it.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const;
  /// Empty if there is no such file.
  std::string read(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace limber::testing
