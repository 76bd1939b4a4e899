#include <algorithm>
#include <array>
#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

/// The value that `operand` is with its last two axes swapped, apart from leading axes of extent 1.
std::optional<ValueId> untransposed(const Graph& graph, ValueId operand) {
  const Node* reshape = graph.producer(operand, Op::Reshape);
  const Node* transpose =
      graph.producer(reshape != nullptr ? reshape->inputs[0] : operand, Op::Transpose);
  if (transpose == nullptr) {
    return std::nullopt;
  }
  Shape extended = graph.values[transpose->outputs[0]].shape;
  const Shape& shape = graph.values[operand].shape;
  if (extended.size() < 2 || extended.size() > shape.size()) {
    return std::nullopt;
  }
  extended.insert(extended.begin(), shape.size() - extended.size(), 1);
  Extents permutation = to_extents(transpose->integers("permutation"));
  std::swap(permutation.back(), permutation[permutation.size() - 2]);
  const bool matches = extended == shape && std::ranges::is_sorted(permutation);
  return matches ? std::optional(transpose->inputs[0]) : std::nullopt;
}

}  // namespace

void absorb_transposes(Rewriter& rewriter) {
  replace_or_copy(rewriter, [&](const Node& node) -> std::optional<ValueId> {
    if (node.op != Op::MatMul) {
      return std::nullopt;
    }
    constexpr std::array kFlags{"transpose_a", "transpose_b"};
    std::vector<ValueId> inputs = rewriter.map_inputs(node);
    Attributes flags;
    for (size_t i = 0; i < kFlags.size(); ++i) {
      const std::optional<ValueId> original = untransposed(rewriter.source(), node.inputs[i]);
      if (original) {
        inputs[i] = rewriter.with_rank(rewriter.map(*original), rewriter.rank(inputs[i]));
      }
      flags.push_back(attribute::flag(kFlags[i], node.flag(kFlags[i]) != original.has_value()));
    }
    return rewriter.add(Op::MatMul, std::move(inputs), std::move(flags));
  });
}

}  // namespace tenon::core
