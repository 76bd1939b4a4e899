#include <algorithm>
#include <array>
#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

/// The new value that `operand` is with its last two axes swapped. A Reshape of the leading axes
/// may come after the swap.
std::optional<ValueId> untransposed(Rewriter& rewriter, ValueId operand) {
  const Graph& graph = rewriter.source();
  const Node* reshape = graph.producer(operand, Op::Reshape);
  const Node* transpose =
      graph.producer(reshape != nullptr ? reshape->inputs[0] : operand, Op::Transpose);
  if (transpose == nullptr) {
    return std::nullopt;
  }
  Shape shape = graph.values[operand].shape;
  const Shape& swapped = graph.values[transpose->outputs[0]].shape;
  Extents permutation = to_extents(transpose->integers("permutation"));
  if (permutation.size() < 2 || !std::equal(shape.end() - 2, shape.end(), swapped.end() - 2)) {
    return std::nullopt;
  }
  std::swap(permutation.back(), permutation[permutation.size() - 2]);
  if (!std::ranges::is_sorted(permutation)) {
    return std::nullopt;
  }
  std::swap(shape.back(), shape[shape.size() - 2]);
  return rewriter.reshape(rewriter.map(transpose->inputs[0]), std::move(shape));
}

}  // namespace

void absorb_transposes(Rewriter& rewriter) {
  replace_or_copy(rewriter, [&](const Node& node) -> std::optional<ValueId> {
    if (node.op != Op::MatMul) {
      return std::nullopt;
    }
    constexpr std::array kFlags{"transpose_a", "transpose_b"};
    const std::array originals{untransposed(rewriter, node.inputs[0]),
                               untransposed(rewriter, node.inputs[1])};
    if (!originals[0] && !originals[1]) {
      return std::nullopt;
    }
    std::vector<ValueId> inputs = rewriter.map_inputs(node);
    Attributes flags;
    for (size_t i = 0; i < kFlags.size(); ++i) {
      const std::optional<ValueId> original = originals[i];
      inputs[i] = original.value_or(inputs[i]);
      flags.push_back(attribute::flag(kFlags[i], node.flag(kFlags[i]) != original.has_value()));
    }
    return rewriter.add(Op::MatMul, std::move(inputs), std::move(flags));
  });
}

}  // namespace tenon::core
