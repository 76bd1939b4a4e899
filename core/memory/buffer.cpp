#include "memory/buffer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include <sys/mman.h>
#include <unistd.h>

#include "graph/errors.hpp"

namespace tenon::core {
namespace {

constexpr std::align_val_t kAlignment{TENON_ALIGNMENT};

size_t whole_pages(size_t bytes) {
  return round_up(bytes, static_cast<size_t>(sysconf(_SC_PAGESIZE)));
}

/// Maps more than is needed and trims it, since only aligned ranges get huge pages.
std::byte* map_aligned(size_t bytes) {
  if (bytes > PTRDIFF_MAX) {
    return nullptr;
  }
  const size_t length = whole_pages(bytes);
  void* mapping = mmap(nullptr, length + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t lead = round_up(address, kHugePageBytes) - address;
  std::byte* data = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) {
    munmap(mapping, lead);
  }
  munmap(data + length, kHugePageBytes - lead);
#ifdef MADV_HUGEPAGE
  madvise(data, length, MADV_HUGEPAGE);
#endif
  return data;
}

std::byte* allocate_small(size_t bytes) {
  void* data = operator new(bytes, kAlignment, std::nothrow);
  return static_cast<std::byte*>(data != nullptr ? std::memset(data, 0, bytes) : nullptr);
}

}  // namespace

Buffer::Buffer(size_t bytes, const Budget& budget)
    : charge_(budget, bytes),
      data_(bytes >= kHugePageBytes ? map_aligned(bytes) : allocate_small(bytes)),
      size_(bytes) {
  if (data_ == nullptr) {
    throw Error(TENON_OUT_OF_MEMORY, fmt::format("cannot allocate {} bytes", bytes));
  }
}

Buffer::~Buffer() {
  if (size_ >= kHugePageBytes) {
    munmap(data_, whole_pages(size_));
  } else {
    operator delete(data_, kAlignment);
  }
}

bool Buffer::contains(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(data_) < size_;
}

void Buffer::reserve(size_t bytes, const Budget& budget) {
  if (bytes > size_ || data_ == nullptr) {
    Buffer().swap(*this);  // First, so that the old and the new never add up.
    Buffer(bytes, budget).swap(*this);
  }
}

void Buffer::extend(size_t bytes, const Budget& budget) {
  if (bytes > size_ || data_ == nullptr) {
    const uint64_t room = budget ? budget->limit() - budget->held() : UINT64_MAX;
    Buffer larger(std::max<uint64_t>(bytes, std::min<uint64_t>(2 * size_, room)), budget);
    std::copy_n(data_, size_, larger.data_);
    swap(larger);
  }
}

}  // namespace tenon::core
