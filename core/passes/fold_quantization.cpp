// Every rewrite here is exact in real arithmetic. Nodes that only choose among elements commute
// with both conversions, and Relu and Clip with Quantize, since rounding keeps order.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>
#include <utility>

#include "graph/quantization.hpp"
#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

using Meaning = std::shared_ptr<const Quantization>;

/// Integers of the new graph that stand for a float value of the old one.
struct Levels {
  ValueId stored = kNoValue;
  Meaning meaning;

  bool is_uniform() const { return meaning != nullptr && meaning->is_uniform(); }
};

/// A window of padding alone gives its type's lowest value, which no conversion preserves.
bool has_taps_in_every_window(const Node& pool) {
  const Dims& kernel = pool.integers("kernel");
  const Dims& pads = pool.integers("pads");
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % kernel.size();
    if (less(pads[i], pool.integers("dilations")[axis] == 1 ? kernel[axis] : 1) != 1) {
      return false;
    }
  }
  return true;
}

/// Whether each element of the result is one of the first input's, or 0.
bool only_selects(const Graph& graph, const Node& node) {
  switch (node.op) {
    case Op::Reshape:
    case Op::Transpose:
    case Op::Slice:
    case Op::Expand:
    case Op::Gather:
    case Op::GatherElements:
    case Op::GatherND:
      return true;
    case Op::Pad:
      return node.inputs[1] == kNoValue || scalar_of(graph, node.inputs[1]) == 0.0;
    case Op::MaxPool:
      return has_taps_in_every_window(node);
    case Op::Resize:
      return node.text("mode") == "nearest" && node.text("coordinates") != "tf_crop_and_resize";
    default:
      return false;
  }
}

/// Whether a Relu or Clip leaves alone all that these integers can stand for.
bool is_saturation(const Node& node, const Quantization& meaning) {
  if ((node.op != Op::Relu && node.op != Op::Clip) || !node.symbols().empty()) {
    return false;
  }
  const auto level = [&](float bound) {
    return std::nearbyint(bound / meaning.scales[0]) + static_cast<float>(meaning.zero_points[0]);
  };
  const float lowest = meaning.dtype == DType::Int8 ? -128 : 0;
  return node.op == Op::Relu
             ? level(0) <= lowest
             : level(node.real("min")) <= lowest && level(node.real("max")) >= lowest + 255;
}

/// Where a Transpose or Reshape of a constant puts one of its axes, if it stays whole.
std::optional<size_t> axis_after(const Graph& graph, const Node& node, size_t axis) {
  if (node.op == Op::Transpose) {
    const Dims& order = node.integers("permutation");
    return std::ranges::find(order, Dim(static_cast<int64_t>(axis))) - order.begin();
  }
  const std::span<const Dim> before = graph.values[node.inputs[0]].shape;
  const std::span<const Dim> after = graph.values[node.outputs[0]].shape;
  for (size_t i = 0; node.op == Op::Reshape && i < after.size(); ++i) {
    if (after[i] == before[axis] && product(after.first(i)) == product(before.first(axis))) {
      return i;
    }
  }
  return std::nullopt;
}

class Folder {
 public:
  explicit Folder(Rewriter& rewriter)
      : rewriter_(rewriter),
        graph_(rewriter.source()),
        levels_(graph_.values.size()),
        wanted_(graph_.values.size()) {
    find_wanted();
  }

  std::optional<ValueId> operator()(const Node& node) {
    if (node.is_control() || node.inputs.empty() || node.outputs.size() != 1) {
      return std::nullopt;
    }
    if (node.op == Op::Dequantize) {
      levels_[node.outputs[0]] = {rewriter_.map(node.inputs[0]), parameters_of(graph_, node)};
      return std::nullopt;
    }
    if (node.op == Op::Quantize) {
      const Meaning meaning = uniform_parameters(node);
      return meaning ? std::optional(stored_as(node.inputs[0], meaning)) : std::nullopt;
    }
    if (graph_.values[node.outputs[0]].dtype != DType::Float32) {
      return std::nullopt;
    }
    const Levels result = only_selects(graph_, node) ? select(node)
                          : node.op == Op::Concat    ? join(node)
                                                     : compute(node);
    if (result.meaning == nullptr) {
      return result.stored != kNoValue ? std::optional(result.stored) : std::nullopt;
    }
    levels_[node.outputs[0]] = result;
    return add_conversion(rewriter_, Op::Dequantize, result.stored, *result.meaning);
  }

 private:
  Meaning uniform_parameters(const Node& node) const {
    const Meaning meaning = parameters_of(graph_, node);
    return meaning && meaning->is_uniform() ? meaning : nullptr;
  }

  /// Notes each value whose only use is to be quantized, perhaps after nodes that commute with it.
  void find_wanted() {
    const std::vector<uint32_t> readers = count_readers(graph_);
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      const Op op = node.op;
      const bool commutes =
          op == Op::Relu || op == Op::Clip || op == Op::Concat || only_selects(graph_, node);
      if (op != Op::Quantize && !commutes) {
        continue;
      }
      const Meaning meaning = commutes ? wanted_[node.outputs[0]] : uniform_parameters(node);
      for (const ValueId input :
           std::span(node.inputs).first(op == Op::Concat ? node.inputs.size() : 1)) {
        wanted_[input] = readers[input] == 1 ? meaning : nullptr;
      }
    }
  }

  ValueId stored_as(ValueId value, const Meaning& meaning) {
    const Levels& levels = levels_[value];
    if (!levels.is_uniform()) {
      return add_conversion(rewriter_, Op::Quantize, rewriter_.map(value), *meaning);
    }
    if (*levels.meaning == *meaning) {
      return levels.stored;
    }
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    return rewriter_.add_quantized(
        Op::Clip, {levels.stored},
        {attribute::real("min", -kInfinity), attribute::real("max", kInfinity)},
        {levels.meaning, meaning});
  }

  Levels select(const Node& node) {
    Levels levels = levels_[node.inputs[0]];
    if (levels.meaning == nullptr) {
      return {};
    }
    if (!levels.is_uniform()) {
      const std::optional<size_t> axis = axis_after(graph_, node, levels.meaning->axis);
      if (!axis) {
        return {};
      }
      Quantization moved = *levels.meaning;
      moved.axis = *axis;
      levels.meaning = std::make_shared<const Quantization>(std::move(moved));
    }
    std::vector<ValueId> inputs = rewriter_.map_inputs(node);
    inputs[0] = levels.stored;
    if (node.op == Op::Pad) {
      inputs[1] = rewriter_.scalar(levels.meaning->zero_points[0], levels.meaning->dtype);
    }
    return {rewriter_.add_like(node, std::move(inputs)).front(), levels.meaning};
  }

  Levels join(const Node& node) {
    const auto is_stored = [&](ValueId part) { return levels_[part].is_uniform(); };
    const auto is_like_first = [&](ValueId part) {
      return is_stored(part) && *levels_[part].meaning == *levels_[node.inputs[0]].meaning;
    };
    Meaning meaning = wanted_[node.outputs[0]];
    if (std::ranges::all_of(node.inputs, is_like_first)) {
      meaning = levels_[node.inputs[0]].meaning;
    }
    if (meaning == nullptr || std::ranges::none_of(node.inputs, is_stored)) {
      return {};
    }
    std::vector<ValueId> parts = node.inputs;
    for (ValueId& part : parts) {
      part = stored_as(part, meaning);
    }
    return {rewriter_.add_like(node, std::move(parts)).front(), meaning};
  }

  bool is_weights_of(const Node& node, const Levels& levels) const {
    if (levels.meaning == nullptr || levels.is_uniform()) {
      return levels.is_uniform();
    }
    const size_t last = rewriter_.rank(levels.stored) - 1;
    const size_t outputs = node.op == Op::Conv ? 0 : last - (node.flag("transpose_b") ? 1 : 0);
    return levels.meaning->axis == outputs && rewriter_.constant_of(levels.stored).has_value();
  }

  bool is_fixed(ValueId value) const {
    const Node* node = graph_.producer(value, Op::Dequantize);
    const auto is_constant = [&](ValueId id) { return graph_.values[id].constant.has_value(); };
    return node != nullptr ? std::ranges::all_of(node->inputs, is_constant) : is_constant(value);
  }

  /// How many of the node's first inputs are to be read as integers where they can be.
  size_t quantized_inputs(const Node& node) const {
    if (node.op == Op::Conv || node.op == Op::MatMul) {
      const bool fits =
          levels_[node.inputs[0]].is_uniform() && is_weights_of(node, levels_[node.inputs[1]]);
      return fits ? 2 : 0;
    }
    bool reads_integers = false;
    for (const ValueId input : node.inputs) {
      if (input == kNoValue || graph_.values[input].dtype != DType::Float32 || is_fixed(input)) {
        continue;
      }
      if (!levels_[input].is_uniform()) {
        return 0;
      }
      reads_integers = true;
    }
    return reads_integers && wanted_[node.outputs[0]] ? node.inputs.size() : 0;
  }

  /// A product may keep its float result, which then has no meaning attached.
  Levels compute(const Node& node) {
    const size_t count = quantized_inputs(node);
    if (count == 0) {
      return {};
    }
    const Meaning& wanted = wanted_[node.outputs[0]];
    if (wanted && is_saturation(node, *wanted)) {
      return {stored_as(node.inputs[0], wanted), wanted};
    }
    const bool is_product = node.op == Op::Conv || node.op == Op::MatMul;
    std::vector<ValueId> inputs = rewriter_.map_inputs(node);
    Quantizations meanings(inputs.size());
    for (size_t i = 0; i < count; ++i) {
      if (inputs[i] != kNoValue && (is_product || levels_[node.inputs[i]].is_uniform())) {
        inputs[i] = levels_[node.inputs[i]].stored;
        meanings[i] = levels_[node.inputs[i]].meaning;
      }
    }
    meanings.push_back(wanted);
    return {rewriter_.add_quantized(node.op, std::move(inputs), node.attributes, meanings), wanted};
  }

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<Levels> levels_;   ///< By old value.
  std::vector<Meaning> wanted_;  ///< Likewise.
};

}  // namespace

void fold_quantization(Rewriter& rewriter) {
  rewriter.set_folds_weights(true);
  Folder folder(rewriter);
  replace_or_copy(rewriter, [&](const Node& node) { return folder(node); });
}

void dequantize_weights(Rewriter& rewriter) {
  rewriter.set_dequantizes_weights(true);
  fold_constants(rewriter);
}

}  // namespace tenon::core
