#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/items.hpp"
#include "model/units.hpp"

namespace limber::formats {

using NameIndex = std::uint32_t;

/// Numbers distinct names from 0, as they first come. A name costs about 20 bytes beyond its own, a quarter
/// of what it would in a standard map.
class NameTable {
 public:
  NameIndex add(std::string_view name);

  std::string_view operator[](NameIndex index) const { return names_.cell(index); }
  std::size_t size() const { return names_.ends.size(); }
  Bytes text_size() const { return std::ssize(names_.text); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    /// The index plus one, or 0 for a free slot.
    std::uint32_t holder = 0;
  };

  void grow();

  Table names_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace limber::formats
