// The x86_cpu plugin: chooses an instruction set for the shared operator layer.
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include <cpuid.h>

#include "backend.hpp"
#include "tables.hpp"

namespace tenon::cpu::x86 {
namespace {

constexpr InstructionSet with_avx2(uint64_t features, const int8::Microkernels& integers) {
  return {TENON_CPU_AVX2 | features, &kAvx2Microkernels, &integers, &vector::avx2::kKernels};
}

constexpr InstructionSet with_avx512(uint64_t features, const int8::Microkernels& integers) {
  return {TENON_CPU_AVX2 | TENON_CPU_AVX512 | features, &kAvx512Microkernels, &integers,
          &vector::avx512::kKernels};
}

/// The best first.
constexpr std::array kInstructionSets{
    with_avx512(TENON_CPU_AVX512_VNNI | TENON_CPU_AMX_INT8, kAmxMicrokernels),
    with_avx512(TENON_CPU_AVX512_VNNI, kAvx512VnniMicrokernels),
    with_avx512(0, kAvx512IntegerMicrokernels),
    with_avx2(TENON_CPU_AVX_VNNI, kAvxVnniMicrokernels),
    with_avx2(0, kAvx2IntegerMicrokernels),
};

constexpr Architecture kX86{"x86_cpu", kInstructionSets,
                            "this CPU has neither AVX2 with FMA nor AVX-512"};

constexpr std::array kOptions{
    tenon_option{"isa", "auto",
                 "The instruction set: auto (the CPU's best), avx2, avxvnni, avx512, avx512vnni "
                 "or amx."},
    kWinogradOption,
};

/// For reports only: no choice depends on it.
std::string processor_name() {
  constexpr unsigned kFirstLeaf = 0x80000002;
  std::array<char, 49> text{};
  for (unsigned i = 0; i < 3; ++i) {
    std::array<unsigned, 4> words{};
    __get_cpuid(kFirstLeaf + i, &words[0], &words[1], &words[2], &words[3]);
    std::memcpy(&text[i * sizeof(words)], words.data(), sizeof(words));
  }
  const std::string name = text.data();
  const size_t first = name.find_first_not_of(' ');
  return first == std::string::npos ? "x86-64"
                                    : name.substr(first, name.find_last_not_of(' ') + 1 - first);
}

class Backend : public CpuBackend {
 public:
  static constexpr sdk::PluginInfo kInfo{.name = "x86_cpu",
                                         .version = TENON_VERSION,
                                         .options = kOptions,
                                         .takes_quantized_nodes = true,
                                         .fetches_weights = true};

  static std::vector<sdk::Device> devices(sdk::Host host) {
    const char* best = kX86.choose(host, "auto").integers->instruction_set;
    return {{.name = processor_name() + " (" + best + ")",
             .layout = TENON_LAYOUT_CHANNELS_LAST,
             .precisions = TENON_PRECISION_FP32 | TENON_PRECISION_INT8}};
  }

  Backend(sdk::Host host, const sdk::Config& config) : CpuBackend(kX86, host, config) {}
};

}  // namespace
}  // namespace tenon::cpu::x86

const tenon_plugin* tenon_plugin_entry() {
  return tenon::sdk::plugin_table<tenon::cpu::x86::Backend>();
}
