// The 8-bit kernels take uint8 activations only. A partition with int8 ones is rewritten to hold
// them 128 higher, with zero points to match. Where the int8 form must exist too, a BitCast node
// that flips the sign bit converts between the two.
#pragma once

#include <tenon/sdk/program.hpp>

#include "target.hpp"

namespace tenon::cpu::int8 {

sdk::Program compile_unsigned(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse);

}  // namespace tenon::cpu::int8
