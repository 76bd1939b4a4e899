#include "tools/quantize/units.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "passes/matching.hpp"

namespace tenon::quantize {
namespace {

using core::kNoValue;

bool is_activation(const Graph& graph, ValueId value) {
  return !graph.values[value].constant && graph.values[value].dtype == DType::Float32;
}

bool reduces_space(const Graph& graph, const Node& node) {
  const auto rank = static_cast<int64_t>(graph.values[node.inputs[0]].shape.size());
  const core::Dims& axes = node.integers("axes");
  if (rank < 4 || !core::is_constant(axes) || std::ssize(axes) != rank - 2) {
    return false;
  }
  // A model in channels-last order has its space in the middle.
  const auto [first, last] = std::ranges::minmax(core::to_extents(axes));
  return first > 0 && last - first == rank - 3;
}

Role role_of_resize(const Node& node) {
  // Extrapolation and cubic weights both leave the operand's range.
  if (node.text("coordinates") == "tf_crop_and_resize" || node.text("mode") == "cubic") {
    return Role::Float;
  }
  return node.text("mode") == "nearest" ? Role::Movement : Role::Arithmetic;
}

/// Functions that magnify or step on a rounding error, such as Exp, Log and Floor, stay in float.
Role role_of(const Graph& graph, const Node& node) {
  const auto arithmetic_if = [](bool condition) {
    return condition ? Role::Arithmetic : Role::Float;
  };
  const auto is_scalar = [&](size_t input) {
    return core::scalar_of(graph, node.inputs[input]).has_value();
  };
  switch (node.op) {
    case Op::Conv:
    case Op::MatMul:
      return obstacle_to_int8(graph, node).empty() ? Role::Layer : Role::Float;
    case Op::Abs:
    case Op::Neg:
    case Op::Erf:
    case Op::Tanh:
    case Op::Relu:
    case Op::Clip:
    case Op::LeakyRelu:
    case Op::Sigmoid:
    case Op::HardSigmoid:
    case Op::HardSwish:
    case Op::Silu:
    case Op::Gelu:
    case Op::Softplus:
    case Op::AveragePool:
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
      return Role::Arithmetic;
    case Op::Max:
    case Op::Min:
      return arithmetic_if(is_scalar(0) || is_scalar(1));
    case Op::Div:
    case Op::PRelu:
      return arithmetic_if(is_scalar(1));
    case Op::ReduceMean:
      return arithmetic_if(reduces_space(graph, node));
    case Op::Resize:
      return role_of_resize(node);
    case Op::Concat:
      return Role::Concat;
    case Op::Pad:
      return core::pads_with_zeros(graph, node) ? Role::Movement : Role::Float;
    case Op::Reshape:
    case Op::Transpose:
    case Op::Slice:
    case Op::Expand:
    case Op::Gather:
    case Op::MaxPool:
      return Role::Movement;
    default:
      return Role::Float;
  }
}

std::vector<ValueId> operands_of(const Graph& graph, const Node& node, Role role) {
  if (role == Role::Layer || role == Role::Movement) {
    return {node.inputs[0]};
  }
  std::vector<ValueId> operands = node.inputs;
  if (role == Role::Arithmetic) {
    std::erase_if(operands, [&](ValueId id) { return core::scalar_of(graph, id).has_value(); });
  }
  return operands;
}

class Grouper {
 public:
  explicit Grouper(const Graph& graph)
      : graph_(graph),
        readers_(core::count_readers(graph)),
        unit_giving_(graph.values.size(), kNoUnit) {}

  std::vector<Unit> run() && {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const size_t index = extended_unit(id);
      if (index == units_.size()) {
        units_.push_back(start_unit(id));
      }
      units_[index].result = graph_.nodes[id].outputs[0];
      unit_giving_[units_[index].result] = index;
    }
    return std::move(units_);
  }

 private:
  static constexpr size_t kNoUnit = SIZE_MAX;

  /// The unit that the node is an epilogue of, or else the next free index.
  size_t extended_unit(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (const auto projection = core::as_projection(graph_, readers_, node.outputs[0]);
        projection && projection->addition != nullptr) {
      const size_t index = unit_giving_[projection->product->outputs[0]];
      units_[index].bias_addition = id;
      return index;
    }
    if (node.op != Op::Relu && node.op != Op::Clip) {
      return units_.size();
    }
    const ValueId operand = node.inputs[0];
    const size_t index = unit_giving_[operand];
    if (index == kNoUnit || readers_[operand] != 1) {
      return units_.size();
    }
    const Op before = graph_.nodes[graph_.values[operand].producer].op;
    const bool fuses = before == Op::Conv || before == Op::MatMul || before == Op::Add ||
                       before == Op::Sub || before == Op::Mul;
    return fuses ? index : units_.size();
  }

  Unit start_unit(NodeId id) const {
    const Node& node = graph_.nodes[id];
    Unit unit{.role = role_of(graph_, node), .head = id};
    if (unit.role == Role::Float) {
      return unit;
    }
    unit.operands = operands_of(graph_, node, unit.role);
    const auto can_be_integers = [&](ValueId value) {
      // The function after a MatMul is as cheap in its epilogue, and loses nothing there.
      const bool is_table = unit.role == Role::Arithmetic && unit.operands.size() == 1;
      return is_activation(graph_, value) && !(is_table && is_given_by(value, Op::MatMul));
    };
    if (unit.operands.empty() || !std::ranges::all_of(unit.operands, can_be_integers)) {
      return {.head = id};
    }
    return unit;
  }

  bool is_given_by(ValueId value, Op head) const {
    return unit_giving_[value] != kNoUnit &&
           graph_.nodes[units_[unit_giving_[value]].head].op == head;
  }

  const Graph& graph_;
  std::vector<uint32_t> readers_;
  std::vector<size_t> unit_giving_;
  std::vector<Unit> units_;
};

}  // namespace

std::vector<Unit> find_units(const Graph& graph) {
  return Grouper(graph).run();
}

bool is_product(const Node& node) {
  return node.op == Op::Conv || node.op == Op::ConvTranspose || node.op == Op::MatMul;
}

std::string obstacle_to_int8(const Graph& graph, const Node& product) {
  const core::Value& weights = graph.values[product.inputs[1]];
  if (product.op == Op::ConvTranspose) {
    return "it has no int8 form";
  }
  if (weights.dtype != DType::Float32) {
    return fmt::format("it is {}, not float32", name_of(weights.dtype));
  }
  if (!weights.constant) {
    return "its second operand is not constant";
  }
  if (graph.values[product.inputs[0]].constant) {
    return "its input is constant";
  }
  if (product.op == Op::Conv && product.inputs[2] != kNoValue &&
      !graph.values[product.inputs[2]].constant) {
    return "its bias is not constant";
  }
  if (product.op == Op::MatMul &&
      core::product(std::span(weights.shape).first(weights.shape.size() - 2)) != 1) {
    return "its weights are several matrices";
  }
  const std::span values(weights.constant->data<float>(),
                         static_cast<size_t>(weights.constant->count()));
  if (values.empty()) {
    return "its weights are empty";
  }
  const bool is_finite = std::ranges::all_of(values, [](float w) { return std::isfinite(w); });
  return is_finite ? "" : "its weights hold NaN or infinity";
}

bool is_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.op == Op::Quantize || node.op == Op::Dequantize ||
           (is_product(node) && !is_float(graph.values[node.outputs[0]].dtype)) ||
           std::ranges::any_of(node.bodies, [](const auto& body) { return is_quantized(*body); });
  });
}

}  // namespace tenon::quantize
