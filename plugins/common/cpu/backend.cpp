#include "backend.hpp"

#include <string>

#include <tenon/sdk/cost.hpp>

#include "widening.hpp"

namespace tenon::cpu {
namespace {

std::string list_names(std::span<const InstructionSet> sets) {
  std::string names = "auto";
  for (size_t i = sets.size(); i-- > 0;) {
    names.append(i == 0 ? " or " : ", ").append(sets[i].integers->instruction_set);
  }
  return names;
}

Target make_target(const Architecture& architecture, const sdk::Host& host,
                   const sdk::Config& config) {
  const InstructionSet& set = architecture.choose(host, config.setting("isa"));
  const std::string_view winograd = config.setting("winograd");
  if (winograd != "auto" && winograd != "off") {
    throw Error(TENON_INVALID, std::string(architecture.plugin) + ".winograd is \"" +
                                   std::string(winograd) + "\"; set it to auto or off");
  }
  Target target(host, *set.microkernels, *set.integers, *set.vectors);
  target.allows_winograd = winograd == "auto";
  return target;
}

/// Two multiply-adds of a vector in each cycle at 2.5 GHz, and twice that in 8 bits.
sdk::Speed speed_of(const Target& target, const sdk::Node& node) {
  const bool is_integer =
      node.is_quantized() || node.op() == Op::IntegerConv || node.op() == Op::IntegerMatMul;
  const auto threads = static_cast<double>(target.threads);
  const auto lanes = static_cast<double>(target.microkernels->lanes);
  return {(is_integer ? 20 : 10) * lanes * threads, 20 * threads};
}

}  // namespace

const InstructionSet& Architecture::choose(const sdk::Host& host, std::string_view wanted) const {
  for (const InstructionSet& set : sets) {
    const bool is_present = (host.cpu().features & set.features) == set.features;
    const bool is_named = wanted == set.integers->instruction_set;
    if (is_present && (is_named || wanted == "auto")) {
      return set;
    }
    if (is_named) {
      throw Error(TENON_INVALID, std::string(plugin) + ".isa is " + std::string(wanted) +
                                     ", which this CPU lacks; set it to auto");
    }
  }
  if (wanted == "auto") {
    throw Error(TENON_UNSUPPORTED, when_none);
  }
  throw Error(TENON_INVALID, std::string(plugin) + ".isa is \"" + std::string(wanted) +
                                 "\"; set it to " + list_names(sets));
}

CpuBackend::CpuBackend(const Architecture& architecture, const sdk::Host& host,
                       const sdk::Config& config)
    : target_(make_target(architecture, host, config)) {}

sdk::Answer CpuBackend::supports(const sdk::Node& node) const {
  const sdk::Answer answer = supports_widened(node);
  return answer ? sdk::accept(speed_of(target_, node).cost_us(node)) : answer;
}

sdk::Program CpuBackend::compile(sdk::Host host, sdk::Graph graph, bool fuse) const {
  return compile_widened(host, graph, target_, fuse);
}

}  // namespace tenon::cpu
