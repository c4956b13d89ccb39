#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "model/problem.hpp"

namespace limber::wire {

/// Each role has its own secret, so a worker cannot give commands.
enum class Role { kWorker, kControl };

using Secret = std::array<unsigned char, 32>;

Secret random_secret();
/// 32 hexadecimal digits.
std::string random_token();

/// All that it takes to reach a coordinator.
struct Ticket {
  /// Where the coordinator runs, for messages.
  std::string coordinator_host;
  /// Names or addresses, to be tried in turn.
  std::vector<std::string> addresses;
  std::uint16_t port = 0;
  Secret secret{};
};

/// Replaces the file in one step, with one that only its owner can read.
Result<> write_ticket(const std::filesystem::path& file, const Ticket& ticket);
Result<Ticket> read_ticket(const std::filesystem::path& file);

}  // namespace limber::wire
