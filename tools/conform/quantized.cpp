#include "quantized.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "interpreter.hpp"
#include "levels.hpp"

namespace tenon::conform {
namespace {

using Meaning = std::shared_ptr<const Quantization>;

constexpr std::string_view kPrefix = "quantized_";

bool is_product(const Node& node) {
  return node.op == Op::Conv || node.op == Op::MatMul;
}

/// The least and the greatest of some numbers and 0, without the special ones.
struct Range {
  void include(double number) {
    if (std::abs(number) < 300) {
      low = std::min(low, number);
      high = std::max(high, number);
    }
  }

  double low = 0;
  double high = 0.01;
};

/// Rewrites a case a node at a time, running it as it goes, so that each result's range is known.
class Converter {
 public:
  Converter(core::Evaluator& reference, Case drawn, uint64_t seed)
      : random_(seed),
        case_(std::move(drawn)),
        nodes_(std::exchange(case_.graph.nodes, {})),
        meanings_(case_.graph.values.size()),
        runs_(case_.runs.size(), Interpreter(reference)),
        activations_(random_.pick({DType::Int8, DType::UInt8})) {
    for (size_t run = 0; run < runs_.size(); ++run) {
      for (size_t i = 0; i < graph().inputs.size(); ++i) {
        runs_[run].bind(graph().inputs[i], case_.runs[run][i]);
      }
    }
  }

  Case lone_node() && {
    add_quantized(nodes_.front(), !is_product(nodes_.front()) || random_.chance(0.8));
    return std::move(*this).finish();
  }

  Case every_node() && {
    for (const Node& node : nodes_) {
      if (node.op == Op::MaxPool) {
        add_selection(node);
      } else {
        add_quantized(node, true);
      }
    }
    return std::move(*this).finish();
  }

  /// As a linear layer is: a product with a float result, its bias and activation, and Quantize.
  Case product_and_epilogue() && {
    add_quantized(nodes_.front(), false);
    for (Node& node : std::span(nodes_).subspan(1)) {
      for (ValueId& input : node.inputs) {
        input = meanings_[input] ? add_conversion(Op::Dequantize, input, *meanings_[input]) : input;
      }
      add(node);
    }
    for (ValueId& output : graph().outputs) {
      output = add_conversion(Op::Quantize, output, *draw_meaning(runs_, output));
    }
    return std::move(*this).finish();
  }

 private:
  Graph& graph() { return case_.graph; }

  void append_parameters(Range range, bool is_symmetric, Quantization& meaning) {
    if (is_symmetric) {
      range.high = std::max(range.high, -range.low);
      range.low = -range.high;
    }
    // At times too narrow, so that some values saturate.
    const double width = (range.high - range.low) * random_.pick({1.0, 1.0, 1.1, 0.7});
    const auto zero = static_cast<int32_t>(std::lround(255 * range.low / (range.low - range.high)));
    meaning.scales.push_back(static_cast<float>(width / 255));
    meaning.zero_points.push_back((is_symmetric ? 128 : zero) -
                                  (meaning.dtype == DType::Int8 ? 128 : 0));
  }

  Meaning draw_meaning(const std::vector<Interpreter>& runs, ValueId value) {
    Range range;
    for (const Interpreter& run : runs) {
      const Tensor& tensor = run.value(graph(), value);
      for (int64_t i = 0; i < tensor.count(); ++i) {
        range.include(tensor.as_double(i));
      }
    }
    Quantization meaning{random_.chance(0.9) ? activations_ : DType::UInt8};
    append_parameters(range, random_.chance(0.15), meaning);
    return std::make_shared<const Quantization>(std::move(meaning));
  }

  Meaning draw_weights_meaning(const Node& node, const Tensor& weights) {
    const Extents& extents = weights.extents();
    const size_t axis =
        node.op == Op::Conv ? 0 : extents.size() - (node.flag("transpose_b") ? 2 : 1);
    const bool is_per_channel = extents[axis] > 1 && random_.chance(0.6);
    const int64_t inner = core::element_count(std::span(extents).subspan(axis + 1));
    std::vector<Range> ranges(is_per_channel ? extents[axis] : 1);
    for (int64_t i = 0; i < weights.count(); ++i) {
      ranges[(i / inner) % ranges.size()].include(weights.as_double(i));
    }
    const bool is_usual = random_.chance(0.7);
    Quantization meaning{is_usual ? DType::Int8 : random_.pick({DType::Int8, DType::UInt8}),
                         is_per_channel ? axis : 0};
    for (const Range& range : ranges) {
      append_parameters(range, is_usual, meaning);
    }
    return std::make_shared<const Quantization>(std::move(meaning));
  }

  /// Turns an input or a constant into levels, unless it is to stay as it is.
  Meaning operand_meaning(const Node& node, size_t position) {
    const ValueId id = node.inputs[position];
    if (id == core::kNoValue || meanings_[id]) {
      return id == core::kNoValue ? nullptr : meanings_[id];
    }
    core::Value& value = graph().values[id];
    const bool is_factor = is_product(node) && position < 2;
    const bool is_bias = position == 2 && node.op != Op::LayerNorm;
    if (is_bias || (value.constant && !is_factor && random_.chance(0.5))) {
      return nullptr;
    }
    const Meaning& meaning = meanings_[id] = value.constant && is_factor
                                                 ? draw_weights_meaning(node, *value.constant)
                                                 : draw_meaning(runs_, id);
    value.dtype = meaning->dtype;
    if (value.constant) {
      value.constant = to_levels(*value.constant, *meaning);
    }
    for (size_t run = 0; !value.constant && run < runs_.size(); ++run) {
      runs_[run].bind(id, to_levels(runs_[run].value(graph(), id), *meaning));
    }
    return meaning;
  }

  void add_quantized(Node node, bool has_quantized_result) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      node.quantizations.push_back(operand_meaning(node, i));
    }
    node.quantizations.emplace_back();
    if (has_quantized_result) {
      const ValueId result = node.outputs[0];
      graph().nodes.push_back(node);
      std::vector<Interpreter> trials = runs_;
      for (Interpreter& trial : trials) {
        trial.catch_up(graph());
      }
      graph().nodes.pop_back();
      node.quantizations.back() = meanings_[result] = draw_meaning(trials, result);
      graph().values[result].dtype = meanings_[result]->dtype;
    }
    add(std::move(node));
  }

  /// A node that only chooses elements works on the levels themselves.
  void add_selection(const Node& node) {
    meanings_[node.outputs[0]] = meanings_[node.inputs[0]];
    graph().values[node.outputs[0]].dtype = graph().values[node.inputs[0]].dtype;
    add(node);
  }

  ValueId add_value(DType dtype, Shape shape, std::optional<double> number = std::nullopt) {
    core::Value& value = graph().values.emplace_back(core::Value{{dtype, std::move(shape)}});
    if (number) {
      value.constant = Tensor::from_doubles(dtype, core::to_extents(value.shape), {&*number, 1});
    }
    return static_cast<ValueId>(graph().values.size() - 1);
  }

  ValueId add_conversion(Op op, ValueId x, const Quantization& meaning) {
    const Shape shape = graph().values[x].shape;
    const Shape ones(shape.size(), 1);
    const ValueId scale = add_value(DType::Float32, ones, meaning.scales[0]);
    const ValueId zero = add_value(meaning.dtype, ones, meaning.zero_points[0]);
    const ValueId y = add_value(op == Op::Quantize ? meaning.dtype : DType::Float32, shape);
    add({op, "c" + std::to_string(y), {x, scale, zero}, {y}});
    return y;
  }

  void add(Node node) {
    graph().values[node.outputs[0]].producer = static_cast<core::NodeId>(graph().nodes.size());
    graph().nodes.push_back(std::move(node));
    for (Interpreter& run : runs_) {
      run.catch_up(graph());
    }
  }

  Case finish() && {
    for (size_t run = 0; run < runs_.size(); ++run) {
      for (size_t i = 0; i < graph().inputs.size(); ++i) {
        case_.runs[run][i] = runs_[run].value(graph(), graph().inputs[i]);
      }
    }
    return std::move(case_);
  }

  Random random_;
  Case case_;
  std::vector<Node> nodes_;        ///< In float32, as they were drawn.
  std::vector<Meaning> meanings_;  ///< By value that was drawn.
  std::vector<Interpreter> runs_;
  DType activations_;
};

}  // namespace

std::span<const Op> quantized_operators() {
  using enum Op;
  static constexpr std::array kAll{Conv,      ConvTranspose, MatMul,  Add,       Sub,
                                   Mul,       Clip,          Relu,    LeakyRelu, Sigmoid,
                                   Tanh,      HardSwish,     Gelu,    Silu,      AveragePool,
                                   LayerNorm, Resize,        Softmax, ReduceMean};
  return kAll;
}

Case draw_quantized_node(core::Evaluator& reference, Op op, uint64_t seed) {
  return Converter(reference, draw_node(reference, op, seed, DType::Float32), seed).lone_node();
}

std::span<const std::string_view> quantized_pattern_names() {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"quantized_any_conv", "quantized_any_mat_mul", "quantized_pointwise_conv",
       "quantized_conv_3x3", "quantized_stem_conv", "quantized_depthwise_conv",
       "quantized_residual_block"});
  return kNames;
}

Case draw_quantized_pattern(core::Evaluator& reference, std::string_view name, uint64_t seed) {
  Case drawn = draw_pattern(reference, name.substr(kPrefix.size()), seed);
  const bool is_linear = drawn.graph.nodes.front().op == Op::MatMul;
  Converter converter(reference, std::move(drawn), seed);
  return is_linear ? std::move(converter).product_and_epilogue()
                   : std::move(converter).every_node();
}

}  // namespace tenon::conform
