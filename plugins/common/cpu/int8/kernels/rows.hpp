// The rows of a GEMM's first factor. As in ../../kernels, all here is a template over a struct that
// the linker cannot see.
#pragma once

#include "int8/microkernels.hpp"
#include "kernels/lanes.hpp"

namespace tenon::cpu {

inline constexpr size_t kLineBytes = 64;

template <typename Isa>
constexpr size_t at_most(size_t value, size_t limit) {
  return value < limit ? value : limit;
}

/// Steps through the rows of a GemmCall, over its gaps.
template <typename Isa>
struct RowWalk {
  const std::byte* next;
  size_t left_in_line;

  TENON_INLINE const std::byte* take(const int8::GemmCall& call) {
    const std::byte* row = next;
    next += call.a_stride;
    if (--left_in_line == 0) [[unlikely]] {
      next += call.gap * call.a_stride;
      left_in_line = call.line;
    }
    return row;
  }
};

/// A vector of elements, as the GEMM takes them.
template <typename Isa>
TENON_INLINE inline typename Isa::Ints load_staged(const uint8_t* from) {
  if constexpr (requires { requires Isa::kLevelShift != 0; }) {
    return Isa::to_signed(Isa::load(from));
  }
  return Isa::kElementBytes == 1 ? Isa::load(from) : Isa::load_as_halves(from);
}

template <typename Isa>
void stage_levels(const int8::StageCall& given) {
  constexpr size_t kCount = Isa::kGroup / Isa::kElementBytes;
  const int8::StageCall call = given;
  for (size_t row = 0; row < call.rows; ++row) {
    const uint8_t* from = call.source + row * call.source_stride;
    std::byte* to = call.target + row * call.target_stride;
    if (call.count < kCount) {
      alignas(Isa::kGroup) uint8_t copy[Isa::kGroup];
      Isa::store(copy, Isa::load_first(from, call.count));
      Isa::store_first(to, load_staged<Isa>(copy), call.count * Isa::kElementBytes);
      continue;
    }
    // The last vector overlaps the one before it.
    const size_t last = call.count - kCount;
    for (size_t i = 0; i < last; i += kCount) {
      Isa::store(to + i * Isa::kElementBytes, load_staged<Isa>(from + i));
    }
    Isa::store(to + last * Isa::kElementBytes, load_staged<Isa>(from + last));
  }
}

}  // namespace tenon::cpu
