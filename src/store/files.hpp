#pragma once

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>

#include "model/problem.hpp"

// The system calls that the files of this layer share.
namespace limber::store {

/// "cannot ACTION FILE: " and the operating system's cause.
Problem system_problem(std::string_view action, const std::filesystem::path& file, int error = errno);

/// For reading and writing, closed on exec, and private to its owner if `flags` create it.
Result<int> open_private(const std::filesystem::path& file, int flags);

/// Locks the whole file until this very descriptor is closed. False if another one holds it.
Result<bool> try_lock(int descriptor, const std::filesystem::path& file);

/// Puts a file's bytes, or a folder's names, on disk.
Result<> sync_path(const std::filesystem::path& path);

inline std::filesystem::path with_suffix(std::filesystem::path file, std::string_view suffix) {
  return file += suffix;
}

}  // namespace limber::store
