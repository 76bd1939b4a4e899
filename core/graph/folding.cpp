#include "graph/folding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tenon::core {
namespace {

using Operands = std::span<const std::optional<Tensor>>;

double count_of(const std::optional<Tensor>& tensor) {
  return tensor ? static_cast<double>(tensor->count()) : 0;
}

double extent_of(const std::optional<Tensor>& tensor, int axis) {
  const Extents& extents = tensor->extents();
  return static_cast<double>(*((axis < 0 ? extents.end() : extents.begin()) + axis));
}

/// For a Fourier transform: the sum of the length's prime factors.
double terms_per_frequency(int64_t length) {
  int64_t sum = 0;
  for (int64_t factor = 2; factor * factor <= length; ++factor) {
    for (; length % factor == 0; length /= factor) {
      sum += factor;
    }
  }
  return static_cast<double>(sum + length);
}

/// With antialiasing, the filter widens by as much as each axis shrinks.
double shrinkage(const Extents& from, const Extents& to) {
  double factor = 1;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    factor *= std::max(static_cast<double>(from[axis]) / static_cast<double>(to[axis]), 1.0);
  }
  return factor;
}

/// About how many terms make one element of the result. It is 1 for an operator whose work
/// cannot grow faster than a matrix product's.
double terms_per_element(const Node& node, Operands inputs, const Extents& result) {
  const auto taps = [&] { return std::pow(4, std::ssize(result) - 2); };
  using enum Op;
  switch (node.op) {
    case Conv:
    case IntegerConv:
      return count_of(inputs[1]) / std::max(extent_of(inputs[1], 0), 1.0);
    case ConvTranspose:
      return count_of(inputs[1]) / std::max(extent_of(inputs[1], 1), 1.0);
    case MaxPool:
    case ArgMaxPool:
    case AveragePool:
      return static_cast<double>(product(node.integers("kernel")).constant());
    case Attention:
      return extent_of(inputs[1], -2) *
             (1 + extent_of(inputs[1], -1) / std::max(extent_of(inputs[2], -1), 1.0));
    case Rnn:
    case Gru:
    case Lstm:
      return 4 * (extent_of(inputs[1], -1) + extent_of(inputs[2], -1));
    case Dft:
      return terms_per_frequency(static_cast<int64_t>(extent_of(inputs[0], -2)));
    case Resize:
      if (node.text("mode") == "nearest") {
        return 1;
      }
      return taps() * (node.flag("antialias") ? shrinkage(inputs[0]->extents(), result) : 1);
    case GridSample:
      return node.text("mode") == "nearest" ? 1 : taps();
    case NonMaxSuppression:
      return extent_of(inputs[1], -1);
    case RoiAlign:
      return std::numeric_limits<double>::infinity();  // The boxes decide.
    default:
      return 1;
  }
}

/// Loading cannot be cancelled, so work out of proportion to its operands is left to the run.
bool is_quick(const Node& node, Operands inputs, const TensorType& result) {
  constexpr double kTermsPerOperand = 4096;
  double operands = 4096;
  for (const std::optional<Tensor>& input : inputs) {
    operands += count_of(input);
  }
  const Extents extents = to_extents(result.shape);
  const auto elements = static_cast<double>(element_count(extents));
  const double terms = elements == 0 ? 0 : terms_per_element(node, inputs, extents);
  return terms <= 1 || terms * elements <= kTermsPerOperand * operands;
}

}  // namespace

std::optional<std::vector<Tensor>> fold(Evaluator* evaluator, const Node& node,
                                        std::span<const std::optional<Tensor>> inputs,
                                        std::span<const TensorType> results) {
  const bool must_stay = node.op == Op::Random || node.op == Op::Sizes || node.is_control();
  if (evaluator == nullptr || must_stay || !node.symbols().empty() ||
      !is_quick(node, inputs, results.front())) {
    return std::nullopt;
  }
  Graph graph;
  const auto add_value = [&](Value value) {
    graph.values.push_back(std::move(value));
    return static_cast<ValueId>(graph.values.size() - 1);
  };
  Node& copy = graph.nodes.emplace_back(Node{node.op, node.name, {}, {}, node.attributes, {}});
  for (const std::optional<Tensor>& input : inputs) {
    copy.inputs.push_back(
        input ? add_value({{input->dtype(), to_shape(input->extents())}, {}, input, kNoNode})
              : kNoValue);
  }
  for (const TensorType& result : results) {
    copy.outputs.push_back(add_value({result, node.name, std::nullopt, 0}));
  }
  graph.outputs = copy.outputs;
  return evaluator->evaluate(graph);
}

}  // namespace tenon::core
