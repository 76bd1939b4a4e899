#pragma once

#include <cstddef>
#include <utility>

#include "memory/budget.hpp"

namespace tenon::core {

/// Host memory aligned to TENON_ALIGNMENT. A large buffer is mapped by itself and asks for huge
/// pages, which spares kernels most TLB misses and gives the memory back when it is freed.
class Buffer {
 public:
  Buffer() = default;

  /// Zeroed. Throws Error(TENON_OUT_OF_MEMORY).
  explicit Buffer(size_t bytes, const Budget& budget = nullptr);

  Buffer(Buffer&& other) noexcept { swap(other); }

  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }

  ~Buffer();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  bool contains(const void* address) const;

  /// Makes room for `bytes`, losing the contents if it has to grow.
  void reserve(size_t bytes, const Budget& budget = nullptr);

  /// Makes room for `bytes` and keeps the contents.
  void extend(size_t bytes, const Budget& budget = nullptr);

  void swap(Buffer& other) noexcept {
    std::swap(charge_, other.charge_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

 private:
  Charge charge_;  ///< First, so that nothing is allocated beyond the budget.
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

constexpr size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace tenon::core
