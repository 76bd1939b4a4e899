// The tables are constant data. Use one only on a CPU that has its instruction set.
#pragma once

#include "microkernels.hpp"

namespace tenon::cpu::x86 {

extern const Microkernels kAvx2Microkernels;
extern const Microkernels kAvx512Microkernels;

}  // namespace tenon::cpu::x86
