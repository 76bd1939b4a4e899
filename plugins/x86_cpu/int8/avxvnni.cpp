// The 8-bit microkernels for AVX-VNNI.
#include "depthwise.hpp"
#include "tables.hpp"
#include "ymm.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Isa : Ymm {
  static constexpr size_t kElementBytes = 1;

  TENON_INLINE static void accumulate(Ints& sum, Ints levels, Ints weights) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(levels), "x"(weights));
  }
};

}  // namespace

constinit const int8::Microkernels kAvxVnniMicrokernels{
    .instruction_set = "avxvnni",
    .lanes = Isa::kLanes,
    .element_bytes = Isa::kElementBytes,
    .gemm = word_gemm_kernel<Isa, 6, 2>("gemm_i8_6x16_avxvnni"),
    .stage = stage_levels<Isa>,
    .finish = finish_tile<Isa>,
    .depthwise_name = "depthwise_i8_avxvnni",
    .depthwise = WordDepthwise<Isa>::run,
    .wide = &kAvx2IntegerMicrokernels,
};

}  // namespace tenon::cpu::x86
