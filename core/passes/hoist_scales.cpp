#include <array>
#include <cmath>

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
    const std::array operands{trace_back(node.inputs[0]), trace_back(node.inputs[1])};
    const std::string* name = operands[1].name != nullptr ? operands[1].name : operands[0].name;
    if (name == nullptr) {
      return std::nullopt;
    }
    const ValueId product =
        rewriter_.add_like(node, {rebuild(operands[0]), rebuild(operands[1])}).front();
    rewriter_.set_node_name(*name);
    const double factor = operands[0].factor * operands[1].factor;
    return rewriter_.elementwise(Op::Mul, {product, rewriter_.scalar(factor, dtype)});
  }

 private:
  /// `factor` times a few views of `source`.
  struct Operand {
    ValueId source;
    std::vector<const Node*> views = {};  ///< The last one first.
    double factor = 1;
    const std::string* name = nullptr;  ///< Of a node that scales it, if any does.
  };

  Operand trace_back(ValueId value) const {
    constexpr int kMaxDepth = 4;
    constexpr double kMostOctaves = 10;  // Keeps the unscaled product far from overflow.
    Operand operand{value};
    std::vector<const Node*> views;
    for (int depth = 0; depth < kMaxDepth; ++depth) {
      const NodeId producer = graph_.values[value].producer;
      if (producer == kNoNode || readers_[value] != 1) {
        break;
      }
      const Node& node = graph_.nodes[producer];
      if (const std::optional<Scaled> scaled = as_scaled(graph_, value);
          scaled && std::abs(std::log2(std::abs(scaled->factor))) <= kMostOctaves) {
        value = scaled->value;
        operand = {value, views, operand.factor * scaled->factor, &node.name};
      } else if (node.op == Op::Transpose || node.op == Op::Reshape) {
        value = node.inputs[0];
        views.push_back(&node);
      } else {
        break;
      }
    }
    return operand;
  }

  /// The operand's new value, without its factor.
  ValueId rebuild(const Operand& operand) const {
    ValueId value = rewriter_.map(operand.source);
    for (size_t i = operand.views.size(); i-- > 0;) {
      value = rewriter_.add_like(*operand.views[i], {value}).front();
    }
    return value;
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
