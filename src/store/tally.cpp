#include "store/tally.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "store/failure.hpp"
#include "store/files.hpp"

namespace limber::store {
namespace {

constexpr std::size_t kWidth = 8;
constexpr Duration kPatience = 10s;
constexpr Duration kRetryAfter = 2ms;

std::string encoded(const Counters& counters) {
  std::string bytes;
  const auto values = values_of(counters);
  for (const Value& value : values) {
    append_number(bytes, std::get<std::int64_t>(value), kWidth);
  }
  append_number(bytes, checksum(Counters::kTable, values), kWidth);
  return bytes;
}

Result<> wait_for_lock(int descriptor, const std::filesystem::path& journal) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    const Result<bool> taken = try_lock(descriptor, journal);
    LIMBER_TRY(taken);
    if (*taken) {
      return {};
    }
    std::this_thread::sleep_for(kRetryAfter);
  }
  return fail(fmt::format("{} is in use by another limber command", journal.string()),
              "try again when that has ended");
}

}  // namespace

Tally::Tally(const std::filesystem::path& journal)
    : descriptor_(or_throw(open_private(file_for(journal), O_CREAT))) {
  if (const Result<> locked = wait_for_lock(descriptor_, journal); !locked) {
    close(descriptor_);
    throw Failure(locked.error());
  }
}

Tally::~Tally() {
  close(descriptor_);
}

std::filesystem::path Tally::file_for(const std::filesystem::path& journal) {
  return with_suffix(journal, "-tally");
}

std::optional<Counters> Tally::read() const {
  Counters counters;
  std::string bytes = encoded(counters);
  if (pread(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return std::nullopt;
  }
  std::string_view rest = bytes;
  const auto take = [&](auto& field) {
    from_value(to_value(number_in(rest.substr(0, kWidth))), field);
    rest.remove_prefix(kWidth);
  };
  std::apply([&](auto&... fields) { (take(fields), ...); }, Counters::columns(counters));
  return encoded(counters) == bytes ? std::optional(counters) : std::nullopt;
}

void Tally::write(const Counters& counters) const {
  const std::string bytes = encoded(counters);
  std::ignore = pwrite(descriptor_, bytes.data(), bytes.size(), 0);
}

}  // namespace limber::store
