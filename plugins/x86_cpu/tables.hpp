// The tables are constant data. Use one only on a CPU that has its instruction set.
#pragma once

#include "int8/microkernels.hpp"
#include "microkernels.hpp"

namespace tenon::cpu::x86 {

extern const Microkernels<float> kAvx2Microkernels;
extern const Microkernels<float> kAvx512Microkernels;

extern const int8::Microkernels kAvx2IntegerMicrokernels;
extern const int8::Microkernels kAvxVnniMicrokernels;
extern const int8::Microkernels kAvx512IntegerMicrokernels;
extern const int8::Microkernels kAvx512VnniMicrokernels;
extern const int8::Microkernels kAmxMicrokernels;

}  // namespace tenon::cpu::x86
