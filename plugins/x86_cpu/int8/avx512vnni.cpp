// The 8-bit microkernels for AVX-512 VNNI, and for AMX, which differs only in its GEMM.
#include "depthwise.hpp"
#include "tables.hpp"
#include "tiles.hpp"
#include "zmm.hpp"

namespace tenon::cpu::x86 {
namespace {

struct Isa : Zmm {
  static constexpr size_t kElementBytes = 1;

  TENON_INLINE static void accumulate(Ints& sum, Ints levels, Ints weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(levels), "v"(weights));
  }
};

using Tiles = TileGemm<Isa>;

constexpr int8::Microkernels table_with(const char* instruction_set, const int8::Gemm& gemm) {
  return {.instruction_set = instruction_set,
          .lanes = Isa::kLanes,
          .element_bytes = Isa::kElementBytes,
          .gemm = gemm,
          .stage = stage_levels<Isa>,
          .finish = finish_tile<Isa>,
          .depthwise_name = "depthwise_i8_avx512vnni",
          .depthwise = WordDepthwise<Isa>::run,
          .wide = &kAvx512IntegerMicrokernels};
}

}  // namespace

constinit const int8::Microkernels kAvx512VnniMicrokernels =
    table_with("avx512vnni", word_gemm_kernel<Isa, 6, 4>("gemm_i8_6x64_avx512vnni"));

constinit const int8::Microkernels kAmxMicrokernels = table_with(
    "amx", {"gemm_i8_32x32_amx", Tiles::kStrip, Tiles::kPanel, Tiles::kMostWords, Tiles::run});

}  // namespace tenon::cpu::x86
