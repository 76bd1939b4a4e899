#include "graph/builder.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"
#include "graph/folding.hpp"
#include "graph/quantization.hpp"
#include "graph/shape_rules.hpp"
#include "graph/shortcuts.hpp"
#include "graph/signature.hpp"
#include "graph/size_arithmetic.hpp"

namespace tenon::core {
namespace {

/// A folded result may have this many elements, plus twice as many as its operands.
constexpr int64_t kFoldingAllowance = 1 << 18;

}  // namespace

const Value& Builder::at(ValueId value) const {
  if (value >= graph_.values.size()) {
    throw invalid("an input is missing");
  }
  return graph_.values[value];
}

ValueId Builder::append(Value value) {
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size() - 1);
}

std::vector<ValueId> Builder::append(Node node, std::vector<TensorType> results) {
  const auto id = static_cast<NodeId>(graph_.nodes.size());
  node.outputs.clear();
  for (TensorType& type : results) {
    const size_t position = node.outputs.size();
    std::string name = position == 0 ? node.name : fmt::format("{}:{}", node.name, position);
    node.outputs.push_back(append({std::move(type), std::move(name), std::nullopt, id}));
  }
  return graph_.nodes.emplace_back(std::move(node)).outputs;
}

Dim Builder::new_symbol(Symbol symbol) {
  graph_.symbols.push_back(symbol);
  const Bounds bounds = symbol.kind == Symbol::Kind::Extent ? Bounds{0, kMaxElements} : Bounds{};
  return Dim::symbol(static_cast<SymbolId>(graph_.symbols.size() - 1), bounds);
}

Shape Builder::symbolic_shape(ValueId value, std::span<const int64_t> extents) {
  Shape shape = to_shape(extents);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (extents[axis] < 0) {
      shape[axis] = new_symbol({Symbol::Kind::Extent, value, static_cast<int64_t>(axis)});
    }
  }
  check_shape(shape);
  return shape;
}

ValueId Builder::input(std::string name, DType dtype, std::span<const int64_t> extents) {
  const auto id = static_cast<ValueId>(graph_.values.size());
  append({{dtype, symbolic_shape(id, extents)}, std::move(name), std::nullopt, kNoNode});
  graph_.inputs.push_back(id);
  return id;
}

ValueId Builder::constant(Tensor tensor) {
  TensorType type{tensor.dtype(), to_shape(tensor.extents())};
  return append({std::move(type), {}, std::move(tensor), kNoNode});
}

ValueId Builder::scalar(double value, DType dtype, size_t rank) {
  return constant(Tensor::from_doubles(dtype, Extents(rank, 1), {&value, 1}));
}

ValueId Builder::sizes(Dims values, Extents extents, DType dtype) {
  if (is_constant(values)) {
    return constant(Tensor::from_integers(dtype, std::move(extents), to_extents(values)));
  }
  return add(Op::Sizes, {},
             {attribute::integers("shape", to_shape(extents)),
              attribute::integers("values", std::move(values)), attribute::dtype("to", dtype)});
}

ValueId Builder::add(Op op, std::vector<ValueId> inputs, Attributes attributes) {
  return add_all(op, std::move(inputs), std::move(attributes)).front();
}

std::vector<TensorType> Builder::infer(const Node& node) const {
  const auto meaning = [&](size_t operand) {
    return node.is_quantized() ? node.quantizations.at(operand).get() : nullptr;
  };
  std::vector<const TensorType*> types;
  types.reserve(node.inputs.size());
  std::vector<TensorType> reals;
  reals.reserve(node.quantizations.size());
  for (const ValueId input : node.inputs) {
    if (meaning(types.size()) != nullptr) {
      types.push_back(&reals.emplace_back(TensorType{DType::Float32, at(input).shape}));
    } else {
      types.push_back(input == kNoValue ? nullptr : &at(input));
    }
  }
  const std::vector<DType> dtypes = check_signature(node, types);
  std::vector<Shape> shapes = infer_shapes(node, types);
  std::vector<TensorType> results;
  results.reserve(dtypes.size());
  for (size_t i = 0; i < dtypes.size(); ++i) {
    const Quantization* stored = meaning(types.size() + i);
    results.push_back({stored != nullptr ? stored->dtype : dtypes[i], std::move(shapes[i])});
  }
  return results;
}

ValueId Builder::add_quantized(Op op, std::vector<ValueId> inputs, Attributes attributes,
                               Quantizations quantizations) {
  Node node{op, node_name_, std::move(inputs), {}, std::move(attributes)};
  node.quantizations = std::move(quantizations);
  std::vector<TensorType> results = infer(node);
  return append(std::move(node), std::move(results)).front();
}

std::vector<ValueId> Builder::add_all(Op op, std::vector<ValueId> inputs, Attributes attributes) {
  inputs.resize(std::max(inputs.size(), signature_of(op).inputs.size()), kNoValue);
  Node node{op, node_name_, std::move(inputs), {}, std::move(attributes), {}};
  std::vector<TensorType> results = infer(node);

  if (const std::optional<ValueId> shorter = take_shortcut(*this, node, results.front())) {
    return {*shorter};
  }
  if (auto computed = compute(node, results)) {
    return std::move(*computed);
  }
  if (is_small(results.front())) {
    if (std::optional<Dims> values = compute_sizes(*this, node, results.front())) {
      return {sizes(std::move(*values), to_extents(results[0].shape), results[0].dtype)};
    }
  }
  return append(std::move(node), std::move(results));
}

bool Builder::is_worth_folding(const Node& node, std::span<const TensorType> results) const {
  // A weight stays in integers for as long as a quantized node may come to read it.
  if (node.op == Op::Dequantize && !dequantizes_weights_) {
    return false;
  }
  if (!folds_weights_) {
    return std::ranges::all_of(results, is_small);
  }
  int64_t allowance = kFoldingAllowance;
  for (const ValueId input : node.inputs) {
    allowance += input == kNoValue ? 0 : 2 * at(input).constant->count();
  }
  return std::ranges::all_of(results, [&](const TensorType& result) {
    return is_constant(result.shape) && product(result.shape).constant() <= allowance;
  });
}

std::optional<std::vector<ValueId>> Builder::compute(const Node& node,
                                                     std::span<const TensorType> results) {
  std::vector<std::optional<Tensor>> inputs;
  for (const ValueId input : node.inputs) {
    if (input != kNoValue && !at(input).constant) {
      return std::nullopt;
    }
    inputs.push_back(input == kNoValue ? std::nullopt : at(input).constant);
  }
  if (!is_worth_folding(node, results)) {
    return std::nullopt;
  }
  std::optional<std::vector<Tensor>> tensors = fold(evaluator_, node, inputs, results);
  if (!tensors) {
    return std::nullopt;
  }
  std::vector<ValueId> values;
  for (Tensor& tensor : *tensors) {
    values.push_back(constant(std::move(tensor)));
  }
  return values;
}

ValueId Builder::reshape(ValueId value, Shape shape) {
  return add(Op::Reshape, {value}, {attribute::integers("shape", std::move(shape))});
}

ValueId Builder::transpose(ValueId value, std::span<const int64_t> permutation) {
  return add(Op::Transpose, {value}, {attribute::integers("permutation", to_shape(permutation))});
}

ValueId Builder::cast(ValueId value, DType dtype) {
  return add(Op::Cast, {value}, {attribute::dtype("to", dtype)});
}

ValueId Builder::with_rank(ValueId value, size_t rank) {
  Shape extended = shape(value);
  if (extended.size() >= rank) {
    return value;
  }
  extended.insert(extended.begin(), rank - extended.size(), 1);
  return reshape(value, std::move(extended));
}

ValueId Builder::elementwise(Op op, std::vector<ValueId> inputs, Attributes attributes) {
  size_t most = 0;
  for (const ValueId input : inputs) {
    most = std::max(most, rank(input));
  }
  for (ValueId& input : inputs) {
    input = with_rank(input, most);
  }
  return add(op, std::move(inputs), std::move(attributes));
}

std::optional<Dims> Builder::known_integers(ValueId value) const {
  const Value& known = at(value);
  if (const Node* node = graph_.producer(value, Op::Sizes)) {
    return node->integers("values");
  }
  if (!known.constant || is_float(known.dtype) || !is_small(known)) {
    return std::nullopt;
  }
  Dims values;
  for (int64_t i = 0; i < known.constant->count(); ++i) {
    values.emplace_back(known.constant->as_integer(i));
  }
  return values;
}

Dims Builder::read_elements(ValueId value) {
  const Value& source = at(value);
  if (!is_constant(source.shape)) {
    throw NeedsSizes("the length of a list of sizes, axes or scales is not fixed");
  }
  if (!is_small(source)) {
    throw invalid("a list of sizes, axes or scales is {}, but may have at most {} entries",
                  to_string(source.shape), kSmallCount);
  }
  const int64_t count = product(source.shape).constant();
  const auto [entry, is_new] = elements_read_.try_emplace(value);
  for (int64_t i = 0; is_new && i < count; ++i) {
    entry->second.push_back(new_symbol({Symbol::Kind::Element, value, i}));
  }
  return entry->second;
}

Dims Builder::integers(ValueId value) {
  if (is_float(dtype(value))) {
    throw invalid("expected integers, but found {}", name_of(dtype(value)));
  }
  std::optional<Dims> known = known_integers(value);
  return known ? std::move(*known) : read_elements(value);
}

Dims Builder::float_bits(ValueId value) {
  const std::optional<Tensor> known = constant_of(value);
  if (!known || !is_small(at(value))) {
    return read_elements(cast(value, DType::Float32));
  }
  Dims bits;
  for (int64_t i = 0; i < known->count(); ++i) {
    bits.push_back(float_to_bits(static_cast<float>(known->as_double(i))));
  }
  return bits;
}

bool Builder::depends_on_data(const Dim& dim) const {
  return std::ranges::any_of(dim.symbols(), [&](SymbolId symbol) {
    return graph_.symbols[symbol].kind == Symbol::Kind::Element;
  });
}

Graph Builder::finish() && {
  remove_dead_nodes(graph_);
  return std::move(graph_);
}

}  // namespace tenon::core
