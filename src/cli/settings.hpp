#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "store/journal.hpp"

namespace limber::cli {

/// The keys of store::Settings. They are stored in journals, so they never change.
namespace setting {

/// Where `run` was typed. Paths in other settings are relative to it.
inline constexpr const char* kFolder = "folder";
inline constexpr const char* kJobFile = "job-file";
/// All that came after `--`.
inline constexpr const char* kWords = "words";
inline constexpr const char* kEachLine = "each-line";
inline constexpr const char* kNull = "null";
inline constexpr const char* kArray = "array";
inline constexpr const char* kCommands = "commands";
/// The item list was a pipe, so only the journal has it.
inline constexpr const char* kListWasStream = "list-was-stream";
inline constexpr const char* kSite = "site";
inline constexpr const char* kPolicy = "policy";
inline constexpr const char* kJobs = "jobs";
inline constexpr const char* kRetries = "retries";
inline constexpr const char* kTimeout = "timeout";
inline constexpr const char* kHalt = "halt";
inline constexpr const char* kMaxOutput = "max-output";
inline constexpr const char* kKeepOrder = "keep-order";
inline constexpr const char* kDeadline = "deadline";
inline constexpr const char* kBudget = "budget";
/// What the job file said when it was last read, so that `resume` can tell an edit.
inline constexpr const char* kFileDeadline = "file-deadline";
inline constexpr const char* kFileBudget = "file-budget";

// Only of `simulate` and `plan`, whose workload is kJobFile.
inline constexpr const char* kEarlier = "earlier";
inline constexpr const char* kSeed = "seed";
inline constexpr const char* kCompare = "compare";

}  // namespace setting

std::optional<std::string> value_of(const store::Settings& settings, const char* key);

/// Makes the current folder kFolder.
Result<> note_folder(store::Settings& settings);

/// As it was typed, if that still names the same file.
std::filesystem::path path_of(const store::Settings& settings, const char* key);

/// Parses a setting if it is there, and names its option in a problem.
template <typename Parse>
auto parsed(const store::Settings& settings, const char* key, Parse parse)
    -> Result<std::optional<typename decltype(parse(""))::value_type>> {
  const auto text = value_of(settings, key);
  if (!text) {
    return std::nullopt;
  }
  auto value = parse(*text);
  if (!value) {
    return fail(std::string("--") + key + ": " + value.error().cause, value.error().fix);
  }
  return *std::move(value);
}

/// Each word followed by a NUL, which no word can hold.
std::string join_words(const std::vector<std::string>& words);
std::vector<std::string> split_words(std::string_view joined);

}  // namespace limber::cli
