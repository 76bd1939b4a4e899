#include <cmath>
#include <utility>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

class Hoister {
 public:
  explicit Hoister(Rewriter& rewriter)
      : rewriter_(rewriter), graph_(rewriter.source()), readers_(count_readers(graph_)) {}

  std::optional<ValueId> operator()(const Node& node) const {
    // 16-bit models scale first so that the product stays in range.
    const DType dtype = graph_.values[node.outputs[0]].dtype;
    if (node.op != Op::MatMul || (dtype != DType::Float32 && dtype != DType::Float64) ||
        graph_.values[node.inputs[1]].constant) {
      return std::nullopt;
    }
    Found found;
    std::vector inputs{strip(node.inputs[0], found, 0), strip(node.inputs[1], found, 0)};
    if (found.name == nullptr) {
      return std::nullopt;
    }
    const ValueId product = rewriter_.add_like(node, std::move(inputs)).front();
    rewriter_.set_node_name(*found.name);
    return rewriter_.elementwise(Op::Mul, {product, rewriter_.scalar(found.factor, dtype)});
  }

 private:
  struct Found {
    double factor = 1;
    const std::string* name = nullptr;
  };

  /// The new value for `value` without its factors, which may come before a few views.
  ValueId strip(ValueId value, Found& found, int depth) const {
    constexpr int kMaxDepth = 4;
    constexpr double kMostOctaves = 10;  // Keeps the unscaled product far from overflow.
    const NodeId producer = graph_.values[value].producer;
    if (producer == kNoNode || readers_[value] != 1 || depth == kMaxDepth) {
      return rewriter_.map(value);
    }
    const Node& node = graph_.nodes[producer];
    if (const std::optional<Scaled> scaled = as_scaled(graph_, value);
        scaled && std::abs(std::log2(std::abs(scaled->factor))) <= kMostOctaves) {
      found = {found.factor * scaled->factor, &node.name};
      return strip(scaled->value, found, depth + 1);
    }
    if (node.op != Op::Transpose && node.op != Op::Reshape) {
      return rewriter_.map(value);
    }
    const ValueId inner = strip(node.inputs[0], found, depth + 1);
    return inner == rewriter_.map(node.inputs[0]) ? rewriter_.map(value)
                                                  : rewriter_.add_like(node, {inner}).front();
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<uint32_t> readers_;
};

}  // namespace

void hoist_scales(Rewriter& rewriter) {
  replace_or_copy(rewriter, Hoister(rewriter));
}

}  // namespace tenon::core
