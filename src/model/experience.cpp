#include "model/experience.hpp"

namespace limber {

// FNV-1a, with a NUL after each field.
std::uint64_t fingerprint(const Item& item) {
  constexpr std::uint64_t kPrime = 0x100000001b3;
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::string& field : item) {
    for (const char byte : field) {
      hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
    }
    hash *= kPrime;
  }
  return hash;
}

}  // namespace limber
