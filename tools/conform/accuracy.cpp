#include "accuracy.hpp"

namespace tenon::conform {
namespace {

Accuracy accuracy_by_attributes(const Graph& graph, const Node& node) {
  switch (node.op) {
    case Op::Cast: {
      // Narrowing turns an error too small to matter into a whole unit in the last place.
      const core::Value& x = graph.values[node.inputs[0]];
      const bool is_computed = is_float(x.dtype) && x.producer != core::kNoNode;
      return is_computed ? Accuracy::Relative : Accuracy::Exact;
    }
    case Op::Conv: {
      const Shape& weights = graph.values[node.inputs[1]].shape;
      const bool is_3x3 = weights.size() == 4 && weights[2] == 3 && weights[3] == 3;
      return is_3x3 && node.integers("strides") == Dims{1, 1} ? Accuracy::Winograd
                                                              : Accuracy::Mixing;
    }
    case Op::ScatterElements:
    case Op::ScatterND: {
      const std::string& reduction = node.text("reduction");
      return reduction == "add" || reduction == "mul" ? Accuracy::Mixing : Accuracy::Exact;
    }
    case Op::Resize:
    case Op::GridSample:
      return node.text("mode") == "nearest" ? Accuracy::Exact : Accuracy::Mixing;
    default:
      return Accuracy::Exact;
  }
}

}  // namespace

Accuracy accuracy_of(const Graph& graph, const Node& node) {
  const bool is_real = node.is_quantized() || is_float(graph.values[node.outputs[0]].dtype);
  if (node.is_control() || !is_real) {
    return Accuracy::Exact;
  }
  using enum Op;
  switch (node.op) {
    case Mul:
    case Div:
    case Sqrt:
    case LeakyRelu:
    case PRelu:
    case Dequantize:
    case Tan:
    case Asin:
    case Atan:
    case Asinh:
    case Atanh:
      return Accuracy::Relative;
    case Exp:
    case Pow:
    case Sinh:
    case Cosh:
    case Softmax:
      return Accuracy::Exponential;
    case Log:
    case Erf:
    case Sin:
    case Cos:
    case Acos:
    case Tanh:
    case Acosh:
    case Sigmoid:
    case HardSigmoid:
    case HardSwish:
    case Silu:
    case Gelu:
    case Softplus:
    case LogSoftmax:
      return Accuracy::Absolute;
    case Add:
    case Sub:
    case ReduceProd:
      return Accuracy::Sum;
    case ReduceSum:
    case ReduceMean:
    case Cumulate:
    case LayerNorm:
    case RmsNorm:
    case MatMul:
    case Attention:
    case ConvTranspose:
    case Det:
    case Dft:
    case AveragePool:
    case RoiAlign:
    case Rnn:
    case Gru:
    case Lstm:
      return Accuracy::Mixing;
    case Op::Random:
      return Accuracy::Arbitrary;
    default:
      return accuracy_by_attributes(graph, node);
  }
}

std::vector<bool> find_inexact_values(const Graph& graph) {
  std::vector<bool> inexact(graph.values.size());
  for (const Node& node : graph.nodes) {
    bool has_errors =
        node.is_control() || node.is_quantized() || accuracy_of(graph, node) != Accuracy::Exact;
    for (const ValueId input : node.inputs) {
      has_errors = has_errors || (input != core::kNoValue && inexact[input]);
    }
    for (const ValueId output : node.outputs) {
      inexact[output] = has_errors;
    }
  }
  return inexact;
}

bool is_discontinuous(const Graph& graph, const Node& node) {
  if (!is_float(graph.values[node.outputs.back()].dtype)) {
    return true;
  }
  using enum Op;
  switch (node.op) {
    case Sign:
    case Floor:
    case Ceil:
    case Round:
    case BitCast:
    case Mod:
    case GridSample:
    case RoiAlign:
      return true;
    default:
      return false;
  }
}

double tolerance(DType dtype) {
  switch (dtype) {
    case DType::Float64:
      return 0x1p-46;
    case DType::Float32:
      return 0x1p-20;
    case DType::Float16:
      return 0x1p-10;
    case DType::BFloat16:
      return 0x1p-7;
    default:
      return 0;
  }
}

double least_normal(DType dtype) {
  if (dtype == DType::Float64) {
    return 0x1p-1022;
  }
  return dtype == DType::Float16 ? 0x1p-14 : 0x1p-126;
}

}  // namespace tenon::conform
