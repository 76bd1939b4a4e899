#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <random>
#include <span>

#include <sys/mman.h>
#include <unistd.h>

namespace tenon::test {

/// Floats that end at a page which cannot be touched, so that an overrun crashes the test even from
/// an instruction that sanitizers do not see. They, and the bytes before them, start as NaN.
template <typename T>
class Guarded {
 public:
  explicit Guarded(size_t count) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = (count * sizeof(T) / page + 1) * page;
    bytes_ = usable + page;
    mapping_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) {
      throw std::bad_alloc();
    }
    const std::span all(static_cast<T*>(mapping_), usable / sizeof(T));
    mprotect(all.data() + all.size(), page, PROT_NONE);
    std::ranges::fill(all, std::numeric_limits<float>::quiet_NaN());
    floats_ = all.last(count);
  }

  /// Uniform in [-1, 1). Halves are quarters, so that sums of their products are exact.
  Guarded(size_t count, std::mt19937& random) : Guarded(count) {
    constexpr size_t kSteps = sizeof(T) == 2 ? 4 : 1024;
    std::ranges::generate(floats_,
                          [&] { return static_cast<float>(random() % (2 * kSteps)) / kSteps - 1; });
  }

  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(mapping_, bytes_); }

  T* data() const { return floats_.data(); }
  size_t size() const { return floats_.size(); }
  std::span<T> span() const { return floats_; }
  T& operator[](size_t index) const { return floats_[index]; }

 private:
  void* mapping_;
  size_t bytes_;
  std::span<T> floats_;
};

using GuardedFloats = Guarded<float>;

}  // namespace tenon::test
