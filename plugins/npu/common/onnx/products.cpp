// Convolutions and matrix products.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "rules.hpp"

namespace tenon::npu::onnx {
namespace {

using sdk::Node;
using sdk::Value;

/// A bias in the units of a product's integer sums.
struct IntegerBias {
  Meaning meaning;
  std::vector<double> levels;

  Name write(Builder& builder) const {
    return builder.dequantize(builder.constant(DType::Int32, {std::ssize(levels)}, levels),
                              meaning);
  }
};

/// None unless the product is quantized and rounding the bias leaves its result as it is.
std::optional<IntegerBias> to_integer_bias(const Node& product, const Value& bias,
                                           const std::optional<Meaning>& result) {
  constexpr double kMostError = 0.125;  // In levels of the result.
  constexpr double kMostLevel = 1 << 30;
  const std::optional<Meaning> x = input_meaning(product, 0);
  const std::optional<Meaning> weights = input_meaning(product, 1);
  if (!x || !weights || !result || !bias.is_constant() || bias.dtype() != DType::Float32) {
    return std::nullopt;
  }
  IntegerBias rounded{{DType::Int32, weights->scales, {}}, {}};
  std::vector<float>& scales = rounded.meaning.scales;
  rounded.meaning.zero_points.resize(scales.size());
  for (float& scale : scales) {
    scale *= x->scales[0];
  }
  for (int64_t i = 0; i < bias.count(); ++i) {
    const double scale = scales[i % std::ssize(scales)];
    const double exact = element_of(bias, i);
    const double level = std::nearbyint(exact / scale);
    const double error = std::abs(level * scale - exact) / result->scales[0];
    const bool fits = std::abs(level) <= kMostLevel && error <= kMostError;
    if (!fits) {
      return std::nullopt;
    }
    rounded.levels.push_back(level);
  }
  return rounded;
}

Name write_bias(Builder& builder, const Node& node) {
  if (!node.has_input(2)) {
    return {};
  }
  const auto rounded = to_integer_bias(node, node.input(2), output_meaning(node));
  return rounded ? rounded->write(builder) : builder.input(2);
}

Name add_convolution(Builder& builder, const Node& node, std::string_view type, const Name& x,
                     std::vector<Attribute> attributes) {
  attributes.push_back({"kernel_shape", to_integers(node.input(1).shape().subspan(2))});
  attributes.push_back({"group", node.integer("groups")});
  return builder.add(type, {x, builder.input(1), write_bias(builder, node)}, std::move(attributes));
}

/// The elements that a Conv of one tap reads, padding included.
Name write_taps(Builder& builder, const Node& node) {
  const std::span<const int64_t> strides = node.integers("strides");
  const Integers pads = pads_of_every_axis(node.integers("pads"));
  Integers axes(strides.size());
  std::iota(axes.begin(), axes.end(), 2);
  const Name padded = builder.add("Pad", {builder.input(0), builder.integers(pads)});
  return builder.add("Slice", {padded, builder.integers(Integers(axes.size(), 0)),
                               builder.integers(Integers(axes.size(), INT32_MAX)),
                               builder.integers(axes), builder.integers(strides)});
}

Name write_conv(Builder& builder, const Node& node, std::string_view type) {
  const std::span<const int64_t> pads = node.integers("pads");
  const bool has_window = sdk::product(node.integers("strides")) > 1 || std::ranges::max(pads) > 0;
  if (builder.dialect().ignores_pointwise_window && node.is_quantized() && has_window &&
      sdk::product(node.input(1).shape().subspan(2)) == 1) {
    return add_convolution(builder, node, type, write_taps(builder, node), {});
  }
  return add_convolution(builder, node, type, builder.input(0),
                         window_attributes(node, to_integers(pads)));
}

Name write_conv_transpose(Builder& builder, const Node& node, std::string_view type) {
  const std::span<const int64_t> strides = node.integers("strides");
  Integers pads = to_integers(node.integers("pads"));
  Integers added(strides.size());
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    int64_t& end = pads[strides.size() + axis];
    added[axis] = std::max<int64_t>(-end, 0);
    end += added[axis];
    require(pads[axis] >= 0 && added[axis] < strides[axis],
            "it adds more positions than ONNX's output_padding can");
  }
  std::vector<Attribute> attributes = window_attributes(node, std::move(pads));
  attributes.push_back({"output_padding", std::move(added)});
  return add_convolution(builder, node, type, builder.input(0), std::move(attributes));
}

/// Whether the second factor is one constant matrix, which makes a fully connected layer.
bool has_weights(const Node& node) {
  const Value b = node.input(1);
  return b.is_constant() && sdk::product(b.shape().first(b.rank() - 2)) == 1;
}

Name write_weights(Builder& builder, const Node& node) {
  const Value b = node.input(1);
  std::optional<Meaning> meaning = builder.meaning_of_input(1);
  if (meaning && !meaning->is_uniform()) {
    meaning->axis -= static_cast<int64_t>(b.rank() - 2);
  }
  return builder.read_as(b, to_integers(b.shape().last(2)), meaning);
}

Name swap_last_axes(Builder& builder, const Name& x, size_t rank) {
  Integers order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 1], order[rank - 2]);
  return builder.add("Transpose", {x}, {{"perm", order}});
}

Name write_factor(Builder& builder, const Node& node, size_t i) {
  Name factor = builder.input(i);
  if (!node.flag(i == 0 ? "transpose_a" : "transpose_b")) {
    return factor;
  }
  const std::optional<Meaning> meaning = builder.meaning_of_input(i);
  return builder.round_trip(swap_last_axes(builder, factor, node.input(i).rank()),
                            meaning && meaning->is_uniform() ? meaning : std::nullopt);
}

/// Gemm takes only matrices, so leading axes are folded into the rows.
Name write_gemm(Builder& builder, const Node& node, const Name& bias,
                const std::optional<Meaning>& result) {
  const Value y = node.output();
  Name a = write_factor(builder, node, 0);
  if (y.rank() > 2) {
    const int64_t rows = y.count() / y.shape().back();
    a = builder.reshape(a, Integers{rows, node.input(0).count() / rows});
    a = builder.round_trip(a, builder.meaning_of_input(0));
  }
  Name sums = builder.add("Gemm", {a, write_weights(builder, node), bias},
                          {{"transB", node.integer("transpose_b")}});
  return y.rank() > 2 ? builder.reshape(builder.round_trip(sums, result), y.shape()) : sums;
}

Name write_mat_mul(Builder& builder, const Node& node, std::string_view type) {
  if (has_weights(node) && node.flag("transpose_b")) {
    return write_gemm(builder, node, {}, output_meaning(node));
  }
  return builder.add(
      type, {write_factor(builder, node, 0),
             has_weights(node) ? write_weights(builder, node) : write_factor(builder, node, 1)});
}

/// The core's decomposition would also take the Softmax apart, which compilers want whole.
Name write_attention(Builder& builder, const Node& node, std::string_view type) {
  require(!node.is_quantized(), "it is quantized");
  const DType dtype = node.output().dtype();
  const Name key = swap_last_axes(builder, builder.input(1), node.output().rank());
  Name scores = builder.add(type, {builder.input(0), key});
  scores = builder.add("Mul", {scores, builder.scalar(dtype, node.real("scale"))});
  if (node.has_input(4)) {
    scores = builder.add("Where", {builder.input(4), scores, builder.input(5)});
  }
  if (node.has_input(3)) {
    scores = builder.add("Add", {scores, builder.input(3)});
  }
  Name weights = builder.add("Softmax", {scores}, {{"axis", -1}});
  if (node.flag("zero_nans")) {
    const Name is_number = builder.add("Equal", {weights, weights});
    weights = builder.add("Where", {is_number, weights, builder.scalar(dtype, 0)});
  }
  return builder.add(type, {weights, builder.input(2)});
}

std::optional<IntegerBias> bias_of(const LinearLayer& layer) {
  const Value sums = layer.product.output();
  const std::optional<Value> bias = sdk::side_operand(layer.add, sums);
  const int64_t columns = sums.shape().back();
  if (!bias || bias->count() != columns || bias->shape().back() != columns) {
    return std::nullopt;
  }
  return to_integer_bias(layer.product, *bias, layer.result);
}

}  // namespace

std::optional<LinearLayer> match_linear_layer(const Node& node, const sdk::SoleReaders& readers,
                                              std::span<const uint32_t> nodes) {
  const auto after = [&](const std::optional<Node>& before) -> std::optional<Node> {
    const std::optional<Node> next = before ? readers.of(before->output()) : std::nullopt;
    const bool fits =
        next && !next->is_quantized() && std::ranges::binary_search(nodes, next->index());
    return fits ? next : std::nullopt;
  };
  if (node.op() != Op::MatMul || !node.is_quantized() || node.output_quantization() != nullptr ||
      !has_weights(node)) {
    return std::nullopt;
  }
  const std::optional<Node> add = after(node);
  std::optional<Node> last = after(add);
  const bool has_activation = last && (last->op() == Op::Relu || last->op() == Op::Clip);
  last = has_activation ? after(last) : last;
  if (!last || add->op() != Op::Add || last->op() != Op::Quantize) {
    return std::nullopt;
  }
  LinearLayer layer{node, *add, *output_meaning(*last), has_activation};
  return bias_of(layer) ? std::optional(std::move(layer)) : std::nullopt;
}

void write_linear_layer(Builder& builder, const LinearLayer& layer) {
  const Name sums =
      write_gemm(builder, layer.product, bias_of(layer)->write(builder), layer.result);
  // Rounding keeps order, so it may come before a Relu or Clip as well as after it.
  builder.bind(layer.add.output(),
               layer.has_activation ? builder.round_trip(sums, layer.result) : sums);
}

std::span<const Rule> product_rules() {
  using enum Types;
  static constexpr auto kRules = std::to_array<Rule>({
      {Op::Conv, Floats, "Conv", write_conv},
      {Op::ConvTranspose, Floats, "ConvTranspose", write_conv_transpose},
      {Op::MatMul, Floats, "MatMul", write_mat_mul},
      {Op::Attention, Floats, "MatMul", write_attention},
  });
  return kRules;
}

}  // namespace tenon::npu::onnx
