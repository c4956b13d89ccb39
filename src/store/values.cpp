#include "store/values.hpp"

#include <zlib.h>

#include "model/overloaded.hpp"

namespace limber::store {

std::int64_t checksum(std::string_view table, std::span<const Value> values) {
  // Gathered first, because zlib is far slower on many short pieces.
  std::string bytes;
  bytes.reserve(256);
  bytes += table;
  const auto add_number = [&](char kind, std::uint64_t number) {
    bytes += kind;
    append_number(bytes, number, sizeof number);
  };
  const auto add_bytes = [&](char kind, std::string_view content) {
    add_number(kind, content.size());
    bytes += content;
  };
  for (const Value& value : values) {
    std::visit(Overloaded{[&](std::monostate) { bytes += 'n'; },
                          [&](std::int64_t number) { add_number('i', number); },
                          [&](std::string_view text) { add_bytes('t', text); },
                          [&](BlobView blob) { add_bytes('b', blob.bytes); }},
               value);
  }
  return static_cast<std::int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace limber::store
