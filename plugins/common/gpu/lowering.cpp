#include "lowering.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <tenon/sdk/cost.hpp>
#include <tenon/sdk/epilogue.hpp>

#include "family.hpp"
#include "long_loops.hpp"
#include "strided_view.hpp"

namespace tenon::gpu {

extern const Family kChains;
extern const Family kDepthwise;
extern const Family kProducts;
extern const Family kCumulate;
extern const Family kElementwise;
extern const Family kScatters;
extern const Family kConcat;
extern const Family kGathers;
extern const Family kPad;
extern const Family kViews;
extern const Family kIntegerProducts;
extern const Family kQuantize;
extern const Family kNorms;
extern const Family kSoftmaxes;
extern const Family kReductions;
extern const Family kArgReductions;
extern const Family kPools;
extern const Family kAttention;
extern const Family kResize;
extern const Family kGridSample;

namespace {

/// The first that accepts a node gets it.
constexpr std::array kFamilies{
    &kChains,          &kDepthwise, &kProducts,  &kCumulate,  &kElementwise,
    &kScatters,        &kConcat,    &kGathers,   &kPad,       &kViews,
    &kIntegerProducts, &kQuantize,  &kNorms,     &kSoftmaxes, &kReductions,
    &kArgReductions,   &kPools,     &kAttention, &kResize,    &kGridSample,
};

struct Verdict {
  const Family* family = nullptr;
  sdk::Answer answer;
};

Verdict find_family(const sdk::Node& node, const Traits& traits) {
  Verdict verdict{nullptr,
                  sdk::decline(node.is_quantized() ? "there is no integer kernel for this operator"
                                                   : "there is no kernel for this operator")};
  for (const Family* family : kFamilies) {
    if (node.is_quantized() && !family->takes_quantized_nodes) {
      continue;
    }
    if (const std::optional<sdk::Answer> answer = family->supports(node, traits)) {
      if (*answer) {
        return {family, *answer};
      }
      verdict.answer = *answer;
    }
  }
  return verdict;
}

/// A GPU's compute unit is taken to be an H100's at batch 1. Most are smaller, but too low a cost
/// only makes the host measure.
sdk::Speed speed_of(const Traits& traits) {
  const double units = static_cast<double>(traits.compute_units) / traits.slowness;
  return traits.is_cpu ? sdk::Speed{10 * units, 2 * units, 10}
                       : sdk::Speed{80 * units, 15 * units, 1};
}

bool needs_no_kernel(const sdk::Node& node) {
  return sdk::has_only_empty_outputs(node) || (node.op() == Op::Reshape && !node.is_quantized());
}

}  // namespace

sdk::Answer supports(const sdk::Node& node, const Traits& traits) {
  // Kernels index with int, and round counts up to whole groups.
  constexpr uint64_t kMostBytes = (uint64_t{1} << 31) - (1 << 16);
  sdk::Answer answer = sdk::check_declared(node, true);
  if (!answer) {
    return answer;
  }
  node.for_each_value([&](const sdk::Value& value) {
    if (value.dtype() == DType::Float64) {
      answer = sdk::decline("float64 is not implemented");
    } else if (value.bytes() > std::min(kMostBytes, traits.max_buffer_bytes)) {
      answer = sdk::decline("\"" + std::string(value.name()) +
                            "\" is larger than 2 GiB or than the device's largest buffer");
    }
  });
  if (answer && !needs_no_kernel(node)) {
    answer = find_family(node, traits).answer;
    if (answer && traits.ends_long_loops && may_loop_too_long(node)) {
      answer = sdk::decline("its sums are so long that this driver would cut them short");
    }
  }
  return answer ? sdk::accept(speed_of(traits).cost_us(node)) : answer;
}

void lower(Builder& builder, bool fuse) {
  const sdk::Graph graph = builder.graph();
  std::vector<const Family*> families(graph.node_count());
  strided::ViewAbsorber absorber(graph, fuse);
  std::map<uint32_t, strided::ViewedStep> views;
  for (uint32_t i = 0; i < graph.node_count(); ++i) {
    const sdk::Node node = graph.node(i);
    if (needs_no_kernel(node)) {
      continue;
    }
    const Verdict verdict = find_family(node, builder.traits());
    if (verdict.family == nullptr) {
      throw Error(TENON_UNSUPPORTED, verdict.answer.reason);
    }
    families[i] = verdict.family;
    if (verdict.family->viewed_inputs != 0) {
      views.emplace(i, absorber.absorb(node, verdict.family->viewed_inputs));
    }
  }

  const auto extends = [&](std::span<const sdk::Node> chain, const sdk::Node& next) {
    const Family* family = families[chain.front().index()];
    return family != nullptr && family->extends != nullptr && !absorber.is_absorbed(next) &&
           !absorber.is_absorbed(chain.front()) && !sdk::has_only_empty_outputs(next) &&
           family->extends(chain, next, builder.traits());
  };
  for (const sdk::Chain& chain : sdk::match_chains(graph, fuse, extends)) {
    const sdk::Node& head = chain.front();
    if (absorber.is_absorbed(head) || sdk::has_only_empty_outputs(head)) {
      continue;
    }
    if (const Family* family = families[head.index()]) {
      const auto view = views.find(head.index());
      family->lower(builder, {chain, view != views.end() ? &view->second : nullptr});
    } else {
      builder.alias(head);
    }
  }
}

}  // namespace tenon::gpu
