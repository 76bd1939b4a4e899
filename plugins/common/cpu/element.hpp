// The element types of the float operators, which are templates over them.
#pragma once

#include <cstdint>

#if defined(__aarch64__)

namespace tenon::cpu {
/// Outside the fp16 kernels it is only stored and converted, which every AArch64 CPU can do.
using Half = __fp16;
}  // namespace tenon::cpu

#define TENON_INSTANTIATE_FOR_ELEMENTS(...) \
  template class __VA_ARGS__<float>;        \
  template class __VA_ARGS__<Half>

#else

namespace tenon::cpu {
/// No kernel here computes in it.
enum class Half : uint16_t {};
}  // namespace tenon::cpu

#define TENON_INSTANTIATE_FOR_ELEMENTS(...) template class __VA_ARGS__<float>

#endif
