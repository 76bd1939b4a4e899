// The arm_cpu plugin: chooses kernels for the shared operator layer from the CPU's features.
#include <array>
#include <string>
#include <vector>

#include "backend.hpp"
#include "tables.hpp"

namespace tenon::cpu::arm {
namespace {

constexpr InstructionSet with_neon(uint64_t features, const int8::Microkernels& integers) {
  return {TENON_CPU_NEON | features, &kNeonMicrokernels, &integers, &vector::neon::kKernels};
}

/// The best first.
constexpr std::array kInstructionSets{
    with_neon(TENON_CPU_NEON_DOT | TENON_CPU_NEON_I8MM, kI8mmMicrokernels),
    with_neon(TENON_CPU_NEON_DOT, kDotMicrokernels),
    with_neon(0, kNeonIntegerMicrokernels),
};

constexpr Architecture kArm{"arm_cpu", kInstructionSets, "this CPU has no NEON"};

constexpr std::array kOptions{
    tenon_option{"isa", "auto",
                 "The instructions for int8: auto (the CPU's best), neon, dot or i8mm."},
    kWinogradOption,
};

bool has_halves(const sdk::Host& host) {
  return (host.cpu().features & TENON_CPU_NEON_FP16) != 0;
}

class Backend : public CpuBackend {
 public:
  static constexpr sdk::PluginInfo kInfo{.name = "arm_cpu",
                                         .version = TENON_VERSION,
                                         .options = kOptions,
                                         .takes_quantized_nodes = true,
                                         .fetches_weights = true};

  static std::vector<sdk::Device> devices(sdk::Host host) {
    const std::string best = kArm.choose(host, "auto").integers->instruction_set;
    const uint32_t half = has_halves(host) ? TENON_PRECISION_FP16 : 0;
    return {{.name = "AArch64 (" + best + (has_halves(host) ? ", fp16)" : ")"),
             .layout = TENON_LAYOUT_CHANNELS_LAST,
             .precisions = TENON_PRECISION_FP32 | TENON_PRECISION_INT8 | half}};
  }

  Backend(sdk::Host host, const sdk::Config& config) : CpuBackend(kArm, host, config) {
    if (has_halves(host) && (config.precisions() & TENON_PRECISION_FP16) != 0) {
      target().half_microkernels = &kHalfMicrokernels;
      target().half_vectors = &kHalfVectorKernels;
    }
  }
};

}  // namespace
}  // namespace tenon::cpu::arm

const tenon_plugin* tenon_plugin_entry() {
  return tenon::sdk::plugin_table<tenon::cpu::arm::Backend>();
}
