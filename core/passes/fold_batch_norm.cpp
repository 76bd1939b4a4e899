#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "graph/quantization.hpp"
#include "passes/passes.hpp"

namespace tenon::core {
namespace {

/// y = x * scale + shift along one axis, gathered from the nodes after some value.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;
  std::vector<NodeId> nodes;
};

bool all_are(const std::vector<double>& values, double expected) {
  return std::ranges::all_of(values, [&](double value) { return value == expected; });
}

/// An infinite scale would turn a weight of 0 into NaN.
bool is_moderate(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::abs(value) < 1e18; });
}

class Folder {
 public:
  explicit Folder(Rewriter& rewriter)
      : rewriter_(rewriter),
        graph_(rewriter.source()),
        readers_(count_readers(graph_)),
        last_reader_(graph_.values.size(), kNoNode) {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      for (const ValueId input : graph_.nodes[id].inputs) {
        if (input != kNoValue) {
          last_reader_[input] = id;
        }
      }
    }
  }

  void run() {
    std::vector<bool> is_folded(graph_.nodes.size());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (is_folded[id]) {
        continue;
      }
      const Node& node = graph_.nodes[id];
      const Affine affine = gather(node);
      if (affine.nodes.empty()) {
        rewriter_.copy(node);
        continue;
      }
      rewriter_.replace(graph_.nodes[affine.nodes.back()].outputs[0], fold(node, affine));
      for (const NodeId folded : affine.nodes) {
        is_folded[folded] = true;
      }
    }
  }

 private:
  /// A Conv's weights as quantized by output channel, if they are int8 that can be negated.
  std::shared_ptr<const Quantization> symmetric_weights(const Node& node) const {
    const Node* source =
        node.op == Op::Conv ? graph_.producer(node.inputs[1], Op::Dequantize) : nullptr;
    if (source == nullptr || !graph_.values[source->inputs[0]].constant) {
      return nullptr;
    }
    const Tensor& levels = *graph_.values[source->inputs[0]].constant;
    const std::shared_ptr<const Quantization> meaning = parameters_of(graph_, *source);
    const bool qualifies =
        meaning && meaning->dtype == DType::Int8 && (meaning->is_uniform() || meaning->axis == 0) &&
        std::ranges::count(meaning->zero_points, 0) == std::ssize(meaning->zero_points) &&
        std::memchr(levels.data(), 0x80, levels.bytes()) == nullptr;
    return qualifies ? meaning : nullptr;
  }

  /// The magnitudes of `scale` go into the weights' steps, and its signs into their levels.
  ValueId rescaled_levels(const Node& node, const std::vector<double>& scale) {
    const Quantization old = *symmetric_weights(node);
    const ValueId stored = graph_.producer(node.inputs[1], Op::Dequantize)->inputs[0];
    const Tensor& levels = *graph_.values[stored].constant;
    Tensor result(DType::Int8, levels.extents());
    Quantization meaning{DType::Int8, 0, {}, std::vector<int32_t>(scale.size())};
    const size_t length = levels.bytes() / scale.size();
    for (size_t i = 0; i < scale.size(); ++i) {
      const auto step = static_cast<float>(old.scales[i % old.scales.size()] * std::abs(scale[i]));
      const int sign = step == 0 ? 0 : scale[i] < 0 ? -1 : 1;
      meaning.scales.push_back(step == 0 ? 1 : step);
      const int8_t* row = levels.data<int8_t>() + i * length;
      std::transform(row, row + length, result.mutable_data<int8_t>() + i * length,
                     [sign](int8_t level) { return static_cast<int8_t>(level * sign); });
    }
    return add_conversion(rewriter_, Op::Dequantize, rewriter_.constant(std::move(result)),
                          meaning);
  }

  /// The axis of the result that a node's constant weights and bias run along.
  std::optional<size_t> channel_axis(const Node& node) const {
    const bool is_norm = node.op == Op::LayerNorm || node.op == Op::RmsNorm;
    if (!is_norm && node.op != Op::Conv && node.op != Op::ConvTranspose) {
      return std::nullopt;
    }
    const auto is_known = [&](ValueId v) {
      return v == kNoValue || graph_.values[v].constant ||
             (v == node.inputs[1] && symmetric_weights(node) != nullptr);
    };
    const Value& result = graph_.values[node.outputs[0]];
    const size_t axis = is_norm || node.flag("channels_last") ? result.shape.size() - 1 : 1;
    // Scaled 16-bit weights could overflow or lose most of their digits.
    const bool is_wide = result.dtype == DType::Float32 || result.dtype == DType::Float64;
    const bool qualifies = is_wide && result.shape[axis].is_constant() &&
                           std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_known);
    return qualifies ? std::optional(axis) : std::nullopt;
  }

  /// Extends `affine` by `node`, if that is arithmetic on `value` with a constant along `axis`.
  bool absorb(Affine& affine, const Node& node, ValueId value, size_t axis) const {
    if (node.op != Op::Add && node.op != Op::Sub && node.op != Op::Mul && node.op != Op::Div) {
      return false;
    }
    const bool is_first = node.inputs[0] == value;
    const std::optional<Tensor>& operand = graph_.values[node.inputs[is_first ? 1 : 0]].constant;
    if (!operand || (node.op == Op::Div && !is_first) ||
        operand->count() != operand->extents()[axis] ||
        (operand->count() != 1 && std::cmp_not_equal(operand->count(), affine.scale.size()))) {
      return false;
    }
    for (size_t i = 0; i < affine.scale.size(); ++i) {
      const double c = operand->as_double(operand->count() == 1 ? 0 : static_cast<int64_t>(i));
      double factor = node.op == Op::Mul ? c : (node.op == Op::Div ? 1 / c : 1);
      double term = node.op == Op::Add ? c : 0;
      if (node.op == Op::Sub) {
        factor = is_first ? 1 : -1;
        term = is_first ? -c : c;
      }
      affine.scale[i] *= factor;
      affine.shift[i] = affine.shift[i] * factor + term;
    }
    return is_moderate(affine.scale) && is_moderate(affine.shift);
  }

  Affine gather(const Node& node) const {
    const std::optional<size_t> axis = channel_axis(node);
    if (!axis) {
      return {};
    }
    ValueId value = node.outputs[0];
    const int64_t channels = graph_.values[value].shape[*axis].constant();
    if (channels > kMaxChannels) {
      return {};
    }
    Affine affine{std::vector<double>(channels, 1), std::vector<double>(channels, 0), {}};
    while (readers_[value] == 1 && last_reader_[value] != kNoNode) {
      const Node& reader = graph_.nodes[last_reader_[value]];
      Affine longer = affine;
      if (!absorb(longer, reader, value, *axis) ||
          (node.op == Op::RmsNorm && !all_are(longer.shift, 0))) {
        break;
      }
      affine = std::move(longer);
      affine.nodes.push_back(last_reader_[value]);
      value = reader.outputs[0];
    }
    return affine;
  }

  /// `operand` times `scale` plus `shift`, where an absent operand is `absent` throughout.
  ValueId per_channel(ValueId operand, double absent, const std::vector<double>& scale,
                      const std::vector<double>& shift, DType dtype) {
    std::vector<double> values(scale.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const double old = operand == kNoValue
                             ? absent
                             : graph_.values[operand].constant->as_double(static_cast<int64_t>(i));
      values[i] = old * scale[i] + shift[i];
    }
    return rewriter_.constant(Tensor::from_doubles(dtype, {std::ssize(values)}, values));
  }

  ValueId scaled_weights(const Node& node, const std::vector<double>& scale) {
    const Value& operand = graph_.values[node.inputs[1]];
    if (all_are(scale, 1) || product(operand.shape) == 0) {
      return rewriter_.map(node.inputs[1]);
    }
    if (!operand.constant) {
      return rescaled_levels(node, scale);
    }
    const Tensor& weights = *operand.constant;
    // A run is the taps of one output channel for Conv, or of one pair of channels otherwise.
    const int64_t rows = weights.extents()[0];
    const bool is_transposed = node.op == Op::ConvTranspose;
    const int64_t runs_per_row = is_transposed ? weights.extents()[1] : 1;
    const int64_t rows_per_group = is_transposed ? rows / node.integer("groups").constant() : 1;
    const int64_t length = weights.count() / (rows * runs_per_row);
    const auto fill = [=]<typename T>(T* target) {
      for (int64_t run = 0; run < rows * runs_per_row; ++run) {
        const int64_t channel =
            run / runs_per_row / rows_per_group * runs_per_row + run % runs_per_row;
        const auto factor = static_cast<T>(scale[static_cast<size_t>(channel)]);
        std::for_each_n(target + run * length, length, [factor](T& weight) { weight *= factor; });
      }
    };
    const auto write = [weights, fill](void* target) {
      weights.copy_to(target);
      if (weights.dtype() == DType::Float32) {
        fill(static_cast<float*>(target));
      } else {
        fill(static_cast<double*>(target));
      }
    };
    return rewriter_.constant(Tensor::deferred(weights.dtype(), weights.extents(), write));
  }

  ValueId fold(const Node& node, const Affine& affine) {
    const DType dtype = graph_.values[node.outputs[0]].dtype;
    std::vector<ValueId> inputs = rewriter_.map_inputs(node);
    if (node.op == Op::Conv || node.op == Op::ConvTranspose) {
      inputs[1] = scaled_weights(node, affine.scale);
    } else {
      inputs[1] = per_channel(node.inputs[1], 1, affine.scale,
                              std::vector<double>(affine.scale.size()), dtype);
    }
    if (node.op != Op::RmsNorm) {
      inputs[2] = per_channel(node.inputs[2], 0, affine.scale, affine.shift, dtype);
    }
    return rewriter_.add_like(node, std::move(inputs)).front();
  }

  /// A normalisation over more than this would grow weights that are larger than they are worth.
  static constexpr int64_t kMaxChannels = 1 << 16;

  Rewriter& rewriter_;
  const Graph& graph_;
  std::vector<uint32_t> readers_;
  std::vector<NodeId> last_reader_;
};

}  // namespace

void fold_batch_norm(Rewriter& rewriter) {
  Folder(rewriter).run();
}

}  // namespace tenon::core
