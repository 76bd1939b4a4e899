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

struct InstructionSet {
  uint64_t features;
  const Microkernels* microkernels;
  const vector::Kernels* vectors;
};

/// The best first.
constexpr std::array kInstructionSets{
    InstructionSet{TENON_CPU_AVX2 | TENON_CPU_AVX512, &kAvx512Microkernels,
                   &vector::avx512::kKernels},
    InstructionSet{TENON_CPU_AVX2, &kAvx2Microkernels, &vector::avx2::kKernels},
};

constexpr std::array kOptions{
    tenon_option{"isa", "auto", "The instruction set: auto (the CPU's best), avx2 or avx512."},
    tenon_option{"winograd", "auto",
                 "auto lets 3x3 convolutions use Winograd's method where it is faster; off "
                 "keeps the rounding of plain sums."},
};

const InstructionSet& choose_instruction_set(const sdk::Host& host, std::string_view wanted) {
  for (const InstructionSet& set : kInstructionSets) {
    const bool is_present = (host.cpu().features & set.features) == set.features;
    const bool is_named = wanted == set.microkernels->instruction_set;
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
  throw Error(TENON_INVALID,
              "x86_cpu.isa is \"" + std::string(wanted) + "\"; set it to auto, avx2 or avx512");
}

Target make_target(const sdk::Host& host, const sdk::Config& config) {
  const InstructionSet& set = choose_instruction_set(host, config.setting("isa"));
  const std::string_view winograd = config.setting("winograd");
  if (winograd != "auto" && winograd != "off") {
    throw Error(TENON_INVALID,
                "x86_cpu.winograd is \"" + std::string(winograd) + "\"; set it to auto or off");
  }
  Target target(host, *set.microkernels, *set.vectors);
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
  static constexpr sdk::PluginInfo kInfo{
      .name = "x86_cpu", .version = TENON_VERSION, .options = kOptions};

  static std::vector<sdk::Device> devices(sdk::Host host) {
    const char* best = choose_instruction_set(host, "auto").microkernels->instruction_set;
    return {{.name = processor_name() + " (" + best + ")", .layout = TENON_LAYOUT_CHANNELS_LAST}};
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
