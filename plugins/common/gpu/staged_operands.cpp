#include "staged_operands.hpp"

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "dispatch.hpp"

namespace tenon::gpu {
namespace {

/// Ordinary stores would fetch each line first, and push the driver's own data out of the CPU's
/// cache just before the launches need it.
void copy_past_cache(std::byte* to, const std::byte* from, uint64_t bytes) {
  uint64_t done = 0;
#ifdef __SSE2__
  if (reinterpret_cast<uintptr_t>(to) % sizeof(__m128i) == 0) {
    for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
    _mm_sfence();
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void StagedOperands::lay_out(const tenon_memory* operands, std::span<const uint64_t> sizes,
                             uint64_t first, uint32_t alignment) {
  operands_.clear();
  offsets_.resize(sizes.size());
  end_ = first;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (operands[i].buffer == nullptr && sizes[i] != 0) {
      offsets_[i] = round_up(end_, alignment);
      operands_.push_back({operands[i].data, offsets_[i], sizes[i]});
      end_ = offsets_[i] + sizes[i];
    }
  }
}

void StagedOperands::copy_to(std::byte* staging, bool is_for_bus) const {
  for (const auto& [data, offset, bytes] : operands_) {
    if (is_for_bus) {
      copy_past_cache(staging + offset, static_cast<const std::byte*>(data), bytes);
    } else {
      std::memcpy(staging + offset, data, bytes);
    }
  }
}

void StagedOperands::copy_from(const std::byte* staging) const {
  for (const auto& [data, offset, bytes] : operands_) {
    std::memcpy(data, staging + offset, bytes);
  }
}

}  // namespace tenon::gpu
