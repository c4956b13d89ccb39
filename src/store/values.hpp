#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>

#include "model/units.hpp"

// How the model's types stand in a column, and a row's checksum.
namespace limber::store {

/// Bytes that need not be text.
struct Blob {
  std::string bytes;
};

struct BlobView {
  std::string_view bytes;
};

using Value = std::variant<std::monostate, std::int64_t, std::string_view, BlobView>;

/// Appends the low `width` bytes, least significant first.
inline void append_number(std::string& bytes, std::uint64_t number, std::size_t width) {
  std::array<char, sizeof number> digits{};
  for (std::size_t index = 0; index < digits.size(); ++index) {
    digits[index] = static_cast<char>(number >> (8 * index));
  }
  bytes.append(digits.data(), width);
}

/// The reverse of append_number().
inline std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    number |= std::uint64_t{static_cast<unsigned char>(bytes[index])} << (8 * index);
  }
  return number;
}

/// As schema.cpp defines it.
std::int64_t checksum(std::string_view table, std::span<const Value> values);

template <typename T>
concept Whole = std::integral<T> || std::is_enum_v<T>;

Value to_value(Whole auto field) {
  return static_cast<std::int64_t>(field);
}
inline Value to_value(Duration field) {
  return field.count();
}
inline Value to_value(Time field) {
  return field.time_since_epoch().count();
}
inline Value to_value(Money field) {
  return field.millionths;
}
inline Value to_value(const std::string& field) {
  return std::string_view(field);
}
inline Value to_value(const Blob& field) {
  return BlobView{field.bytes};
}
template <typename T>
Value to_value(const std::optional<T>& field) {
  return field ? to_value(*field) : Value();
}

// A value of the wrong kind reads as 0 or empty, and the checksum then tells.
template <Whole T>
void from_value(const Value& value, T& field) {
  const auto* number = std::get_if<std::int64_t>(&value);
  field = static_cast<T>(number != nullptr ? *number : 0);
}
inline void from_value(const Value& value, Duration& field) {
  Duration::rep count = 0;
  from_value(value, count);
  field = Duration(count);
}
inline void from_value(const Value& value, Time& field) {
  Duration since_epoch{};
  from_value(value, since_epoch);
  field = Time(since_epoch);
}
inline void from_value(const Value& value, Money& field) {
  from_value(value, field.millionths);
}
inline void from_value(const Value& value, std::string& field) {
  const auto* text = std::get_if<std::string_view>(&value);
  field = text != nullptr ? *text : "";
}
inline void from_value(const Value& value, Blob& field) {
  const auto* blob = std::get_if<BlobView>(&value);
  field.bytes = blob != nullptr ? blob->bytes : "";
}
template <typename T>
void from_value(const Value& value, std::optional<T>& field) {
  field.reset();
  if (!std::holds_alternative<std::monostate>(value)) {
    from_value(value, field.emplace());
  }
}

/// A row type has kTable, and columns(row), which ties its members in the table's order.
template <typename Row>
auto values_of(const Row& row) {
  return std::apply([](const auto&... fields) { return std::array{to_value(fields)...}; }, Row::columns(row));
}

}  // namespace limber::store
