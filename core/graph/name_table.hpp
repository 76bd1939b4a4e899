#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::core {

/// A map from the names of a graph's nodes or values. Entries lie in the order of their insertion,
/// near which they are mostly looked up, and never move. std::unordered_map follows a pointer to
/// each entry that it passes, which in a large graph is a cache miss each time. With
/// std::pmr::string for `Name`, it keeps copies of the names.
template <typename Mapped, typename Name = std::string_view>
class NameTable {
 public:
  NameTable() = default;
  NameTable(NameTable&&) noexcept = default;  // Only to return one: the source uses the pool too.

  /// Null if there is none.
  const Mapped* find(std::string_view name) const {
    const Slot& slot = slots_[locate(name, hash_of(name))];
    return slot.is_empty() ? nullptr : &entries_[slot.entry].second;
  }

  bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Returns false, and changes nothing, if the name is there already.
  bool insert(std::string_view name, Mapped mapped = {}) {
    const size_t before = entries_.size();
    Mapped& entry = (*this)[name];
    if (entries_.size() == before) {
      return false;
    }
    entry = std::move(mapped);
    return true;
  }

  Mapped& operator[](std::string_view name) {
    if (2 * entries_.size() >= slots_.size()) {
      grow();
    }
    const uint32_t hash = hash_of(name);
    Slot& slot = slots_[locate(name, hash)];
    if (slot.is_empty()) {
      entries_.emplace_back(name, Mapped{});
      slot = {hash, static_cast<uint32_t>(entries_.size() - 1)};
    }
    return entries_[slot.entry].second;
  }

 private:
  using Pool = std::pmr::monotonic_buffer_resource;

  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = UINT32_MAX;

    bool is_empty() const { return entry == UINT32_MAX; }
  };

  static uint32_t hash_of(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name));
  }

  /// The name's slot, or else the empty one that it would take.
  size_t locate(std::string_view name, uint32_t hash) const {
    for (size_t at = hash;; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.is_empty() || (slot.hash == hash && entries_[slot.entry].first == name)) {
        return at;
      }
    }
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    for (const Slot& slot : old) {
      if (slot.is_empty()) {
        continue;
      }
      size_t at = slot.hash & (slots_.size() - 1);
      while (!slots_[at].is_empty()) {
        at = (at + 1) & (slots_.size() - 1);
      }
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);  ///< A power of two, at most half of them used.
  /// Entries that were freed one by one would scatter all that is allocated next.
  std::unique_ptr<Pool> pool_ = std::make_unique<Pool>();
  std::pmr::deque<std::pair<Name, Mapped>> entries_{pool_.get()};
};

/// What is mapped means nothing.
using NameSet = NameTable<bool>;

}  // namespace tenon::core
