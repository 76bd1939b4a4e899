// The tables are constant data. Use one only on a CPU that has its instruction set.
#pragma once

#include "int8/microkernels.hpp"
#include "microkernels.hpp"
#include "vector/kernels.hpp"

namespace tenon::cpu::arm {

extern const Microkernels<float> kNeonMicrokernels;

extern const Microkernels<Half> kHalfMicrokernels;
/// Has only `max_pool`, `copy` and some elementwise functions, all on float16.
extern const vector::Kernels kHalfVectorKernels;

extern const int8::Microkernels kNeonIntegerMicrokernels;
extern const int8::Microkernels kDotMicrokernels;
extern const int8::Microkernels kI8mmMicrokernels;

}  // namespace tenon::cpu::arm
