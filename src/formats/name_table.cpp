#include "formats/name_table.hpp"

#include <functional>

namespace limber::formats {

NameIndex NameTable::add(std::string_view name) {
  if (size() * 4 >= slots_.size() * 3) {
    grow();
  }
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
  for (std::size_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.holder == 0) {
      names_.add_cell(name);
      slot = {.hash = hash, .holder = static_cast<std::uint32_t>(size())};
      return slot.holder - 1;
    }
    if (slot.hash == hash && names_.cell(slot.holder - 1) == name) {
      return slot.holder - 1;
    }
  }
}

void NameTable::grow() {
  std::vector<Slot> larger(slots_.size() * 2);
  const std::size_t mask = larger.size() - 1;
  for (const Slot& slot : slots_) {
    if (slot.holder != 0) {
      std::size_t at = slot.hash & mask;
      while (larger[at].holder != 0) {
        at = (at + 1) & mask;
      }
      larger[at] = slot;
    }
  }
  slots_ = std::move(larger);
}

}  // namespace limber::formats
