// The tables are constant data. Use one only on a CPU that has its instruction set.
#pragma once

#include "int8/microkernels.hpp"
#include "microkernels.hpp"

namespace tenon::cpu::arm {

extern const Microkernels<float> kNeonMicrokernels;

}  // namespace tenon::cpu::arm
