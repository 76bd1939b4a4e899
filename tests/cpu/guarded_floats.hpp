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
class GuardedFloats {
 public:
  explicit GuardedFloats(size_t count) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = (count * sizeof(float) / page + 1) * page;
    bytes_ = usable + page;
    mapping_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) {
      throw std::bad_alloc();
    }
    const std::span all(static_cast<float*>(mapping_), usable / sizeof(float));
    mprotect(all.data() + all.size(), page, PROT_NONE);
    std::ranges::fill(all, std::numeric_limits<float>::quiet_NaN());
    floats_ = all.last(count);
  }

  /// Uniform in [-1, 1).
  GuardedFloats(size_t count, std::mt19937& random) : GuardedFloats(count) {
    std::ranges::generate(floats_, [&] { return static_cast<float>(random() % 2048) / 1024 - 1; });
  }

  GuardedFloats(const GuardedFloats&) = delete;
  GuardedFloats& operator=(const GuardedFloats&) = delete;
  ~GuardedFloats() { munmap(mapping_, bytes_); }

  float* data() const { return floats_.data(); }
  size_t size() const { return floats_.size(); }
  std::span<float> span() const { return floats_; }
  float& operator[](size_t index) const { return floats_[index]; }

 private:
  void* mapping_;
  size_t bytes_;
  std::span<float> floats_;
};

}  // namespace tenon::test
