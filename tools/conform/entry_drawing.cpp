#include "entry_drawing.hpp"

#include <algorithm>

#include "aims.hpp"
#include "proposal.hpp"
#include "quantized.hpp"

namespace tenon::conform {
namespace {

constexpr int kMostDraws = 1000;
constexpr size_t kAimsOfEveryType = 2;

/// The core computes a small Iota itself.
bool reaches_plugins(const Case& drawn) {
  const Node& node = drawn.graph.nodes.front();
  return node.op != Op::Iota || drawn.graph.nodes.size() > 1 ||
         !core::is_small(drawn.graph.values[node.outputs[0]]);
}

bool has_several_sizes(const Case& drawn) {
  return !std::ranges::equal(drawn.runs.front(), drawn.runs.back(), {}, &Tensor::extents,
                             &Tensor::extents);
}

Op operator_named(std::string_view name) {
  return std::ranges::find(kOperators, name, &OperatorDeclaration::name)->op;
}

DType dtype_named(Op op, std::string_view name) {
  const std::vector<DType> dtypes = main_dtypes(op);
  return *std::ranges::find(dtypes, name, [](DType dtype) { return name_of(dtype); });
}

Aim aim_of(const Entry& entry) {
  const bool is_node = entry.source == Entry::Source::Node;
  if (!is_node && entry.source != Entry::Source::QuantizedNode) {
    return {};
  }
  if (entry.check == kIndicesCheck) {
    return {"indices from data", {}, [](core::Evaluator& reference, const Case& drawn) {
              const ValueId indices = drawn.graph.nodes.front().inputs[1];
              return !drawn.graph.values[indices].constant && is_plain(reference, drawn);
            }};
  }
  if (entry.check != kResultsCheck) {
    return {"plain", {}, is_plain};
  }
  const Op op = operator_named(entry.subject);
  std::vector<Aim> aims = aims_of(op);
  if (!is_node || dtype_named(op, entry.dtype) != usual_dtype(op)) {
    aims.resize(std::min(aims.size(), kAimsOfEveryType));
  }
  return entry.index < aims.size() ? aims[entry.index] : Aim{};
}

Case draw_once(core::Evaluator& reference, const Entry& entry, uint64_t seed, const Aim& aim) {
  switch (entry.source) {
    case Entry::Source::Node: {
      const Op op = operator_named(entry.subject);
      return draw_node(reference, op, seed, dtype_named(op, entry.dtype), aim.attributes);
    }
    case Entry::Source::QuantizedNode:
      return draw_quantized_node(reference, operator_named(entry.subject), seed);
    case Entry::Source::Pattern:
      return entry.type_class == "quantized"
                 ? draw_quantized_pattern(reference, entry.subject, seed)
                 : draw_pattern(reference, entry.subject, seed);
    default:
      return draw_graph(reference, seed);
  }
}

}  // namespace

Case draw_entry(core::Evaluator& reference, const Entry& entry, uint64_t seed,
                bool needs_several_sizes) {
  Random seeds = Random::named(entry.name, Random(seed).bits());
  const Aim aim = aim_of(entry);
  for (int draws = 1;; ++draws) {
    Case drawn = draw_once(reference, entry, seeds.bits(), aim);
    const bool is_fit = reaches_plugins(drawn) &&
                        (entry.check == kResultsCheck || has_elements(drawn)) &&
                        (!needs_several_sizes || has_several_sizes(drawn)) &&
                        (!aim.is_met || aim.is_met(reference, drawn));
    // A draw that misses its aim is still a valid case.
    if (is_fit || draws == (aim.is_met ? kMostDraws : 100)) {
      drawn.name = entry.name;
      return drawn;
    }
  }
}

}  // namespace tenon::conform
