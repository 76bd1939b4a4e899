#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {

void unflatten_products(Rewriter& rewriter) {
  const Graph& graph = rewriter.source();
  const std::vector<uint32_t> readers = count_readers(graph);
  replace_or_copy(rewriter, [&](const Node& node) -> std::optional<ValueId> {
    if (node.op != Op::Reshape || readers[node.inputs[0]] != 1) {
      return std::nullopt;
    }
    const std::optional<Projection> projection = as_projection(graph, readers, node.inputs[0]);
    const Shape& flat = graph.values[node.inputs[0]].shape;
    Shape shape = node.integers("shape");
    if (!projection || shape.size() <= flat.size() || shape.back() != flat.back() ||
        flat.back() == 0) {
      return std::nullopt;
    }
    std::vector<ValueId> inputs = rewriter.map_inputs(*projection->product);
    shape.back() = rewriter.shape(inputs[0]).back();
    inputs = {rewriter.reshape(inputs[0], shape), rewriter.with_rank(inputs[1], shape.size())};
    const ValueId result = rewriter.add_like(*projection->product, std::move(inputs)).front();
    if (projection->addition == nullptr) {
      return result;
    }
    rewriter.set_node_name(projection->addition->name);
    return rewriter.elementwise(Op::Add, {result, rewriter.map(projection->bias)});
  });
}

}  // namespace tenon::core
