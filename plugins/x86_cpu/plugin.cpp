// The x86_cpu plugin: chooses an instruction set for the shared operator layer.
#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <cpuid.h>

#include <tenon/sdk/backend.hpp>

#include "tables.hpp"
#include "widening.hpp"

namespace tenon::cpu::x86 {
namespace {

/// It has the name of its 8-bit kernels.
struct InstructionSet {
  uint64_t features;
  const Microkernels* microkernels;
  const int8::Microkernels* integers;
  const vector::Kernels* vectors;
};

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

constexpr std::array kOptions{
    tenon_option{"isa", "auto",
                 "The instruction set: auto (the CPU's best), avx2, avxvnni, avx512, avx512vnni "
                 "or amx."},
    tenon_option{"winograd", "auto",
                 "auto lets 3x3 convolutions use Winograd's method where it is faster; off "
                 "keeps the rounding of plain sums."},
};

const InstructionSet& choose_instruction_set(const sdk::Host& host, std::string_view wanted) {
  for (const InstructionSet& set : kInstructionSets) {
    const bool is_present = (host.cpu().features & set.features) == set.features;
    const bool is_named = wanted == set.integers->instruction_set;
    if (is_present && (is_named || wanted == "auto")) {
      return set;
    }
    if (is_named) {
      throw Error(TENON_INVALID, "x86_cpu.isa is " + std::string(wanted) +
                                     ", which this CPU lacks; set it to auto");
    }
  }
  if (wanted == "auto") {
    throw Error(TENON_UNSUPPORTED, "this CPU has neither AVX2 with FMA nor AVX-512");
  }
  throw Error(TENON_INVALID, "x86_cpu.isa is \"" + std::string(wanted) +
                                 "\"; set it to auto, avx2, avxvnni, avx512, avx512vnni or amx");
}

Target make_target(const sdk::Host& host, const sdk::Config& config) {
  const InstructionSet& set = choose_instruction_set(host, config.setting("isa"));
  const std::string_view winograd = config.setting("winograd");
  if (winograd != "auto" && winograd != "off") {
    throw Error(TENON_INVALID,
                "x86_cpu.winograd is \"" + std::string(winograd) + "\"; set it to auto or off");
  }
  Target target(host, *set.microkernels, *set.integers, *set.vectors);
  target.allows_winograd = winograd == "auto";
  return target;
}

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

class Backend {
 public:
  static constexpr sdk::PluginInfo kInfo{.name = "x86_cpu",
                                         .version = TENON_VERSION,
                                         .options = kOptions,
                                         .takes_quantized_nodes = true};

  static std::vector<sdk::Device> devices(sdk::Host host) {
    const char* best = choose_instruction_set(host, "auto").integers->instruction_set;
    return {{.name = processor_name() + " (" + best + ")",
             .layout = TENON_LAYOUT_CHANNELS_LAST,
             .precisions = TENON_PRECISION_FP32 | TENON_PRECISION_INT8}};
  }

  Backend(sdk::Host host, const sdk::Config& config) : target_(make_target(host, config)) {}

  sdk::Answer supports(const sdk::Node& node) const { return supports_widened(node); }

  sdk::Program compile(sdk::Host host, sdk::Graph graph, bool fuse) const {
    return compile_widened(host, graph, target_, fuse);
  }

 private:
  Target target_;
};

}  // namespace
}  // namespace tenon::cpu::x86

const tenon_plugin* tenon_plugin_entry() {
  return tenon::sdk::plugin_table<tenon::cpu::x86::Backend>();
}
