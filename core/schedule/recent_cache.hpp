#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace tenon::core {

/// Keeps the few most recently used values. Finding one does not allocate. Not thread-safe.
template <typename Key, typename Value>
class RecentCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit RecentCache(size_t capacity) : capacity_(capacity) {}

  /// `make` runs while the oldest entry is still there, so that the new one can share with it.
  template <typename Make>
  Pointer find_or_make(const Key& key, const Make& make) {
    auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) {
      Pointer value = make();
      if (entries_.size() == capacity_) {
        entries_.pop_back();
      }
      found = entries_.emplace(entries_.end(), key, std::move(value));
    }
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

  template <typename Predicate>
  void erase_if(const Predicate& predicate) {
    std::erase_if(entries_, [&](const Entry& entry) { return predicate(*entry.second); });
  }

  Pointer latest() const { return entries_.empty() ? nullptr : entries_.front().second; }

 private:
  using Entry = std::pair<Key, Pointer>;

  size_t capacity_;
  std::vector<Entry> entries_;
};

}  // namespace tenon::core
