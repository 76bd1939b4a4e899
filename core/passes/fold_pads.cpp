#include <numeric>
#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

std::optional<ValueId> fold_into(Rewriter& rewriter, const Node& conv) {
  const Graph& graph = rewriter.source();
  // Models from TensorFlow pad with channels last and then transpose.
  const Node* transpose = graph.producer(conv.inputs[0], Op::Transpose);
  const Node* pad = graph.producer((transpose != nullptr ? *transpose : conv).inputs[0], Op::Pad);
  if (pad == nullptr || !pads_with_zeros(graph, *pad) || !is_constant(pad->integers("pads"))) {
    return std::nullopt;
  }
  const size_t rank = graph.values[conv.inputs[0]].shape.size();
  Extents permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  if (transpose != nullptr) {
    permutation = to_extents(transpose->integers("permutation"));
  }

  Node folded = conv;
  auto total = folded.attribute("pads").values.begin();
  const size_t channel_axis = conv.flag("channels_last") ? rank - 1 : 1;
  for (const size_t side : {size_t{0}, rank}) {
    for (size_t axis = 0; axis < rank; ++axis) {
      const Dim& amount = pad->integers("pads")[side + static_cast<size_t>(permutation[axis])];
      if (axis != 0 && axis != channel_axis) {
        *total = *total + amount;
        ++total;
      } else if (amount != 0) {
        return std::nullopt;
      }
    }
  }
  std::vector<ValueId> inputs = rewriter.map_inputs(conv);
  rewriter.set_node_name(transpose != nullptr ? transpose->name : conv.name);
  inputs[0] = rewriter.transpose(rewriter.map(pad->inputs[0]), permutation);
  return rewriter.add_like(folded, std::move(inputs)).front();
}

}  // namespace

void fold_pads(Rewriter& rewriter) {
  replace_or_copy(rewriter, [&](const Node& node) {
    return node.op == Op::Conv ? fold_into(rewriter, node) : std::nullopt;
  });
}

}  // namespace tenon::core
