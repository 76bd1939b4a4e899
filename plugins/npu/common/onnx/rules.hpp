// How each operator is written. A rule returns the node's first result in real numbers, or calls
// `refuse`. can_write runs the same rules, so it cannot disagree with them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <tenon/sdk/epilogue.hpp>

#include "builder.hpp"

namespace tenon::npu::onnx {

/// The types that an operator's data may have. Each class includes those before it, but for Bools.
enum class Types : uint8_t { Floats, Numbers, Any, Bools };

struct Rule {
  Op op;
  Types types;
  /// ONNX's name for the operator.
  std::string_view type;
  Name (*write)(Builder& builder, const sdk::Node& node, std::string_view type);
};

std::span<const Rule> elementwise_rules();
std::span<const Rule> movement_rules();
std::span<const Rule> product_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> spatial_rules();

/// For an operator that takes the same inputs in ONNX, and no attributes.
Name write_plain(Builder& builder, const sdk::Node& node, std::string_view type);

/// The input as it is, in a tensor of its own.
inline Name write_copy(Builder& builder, const sdk::Node& node) {
  return builder.reshape(builder.input(0), node.output().shape());
}

/// The `strides`, `dilations` and `pads` of a convolution or a pooling.
std::vector<Attribute> window_attributes(const sdk::Node& node, Integers pads);

/// The pads of the spatial axes, with zeros for the batch and the channels.
Integers pads_of_every_axis(std::span<const int64_t> spatial);

/// A quantized MatMul has a float result, to which an Add gives the bias before a Quantize. A
/// compiler runs them on integers only as one Gemm.
struct LinearLayer {
  sdk::Node product;
  sdk::Node add;
  Meaning result;
  bool has_activation;  ///< A Relu or Clip, between the Add and the Quantize.
};

/// The layer that begins at `node`, if all of it is among `nodes`, which are in rising order.
std::optional<LinearLayer> match_linear_layer(const sdk::Node& node,
                                              const sdk::SoleReaders& readers,
                                              std::span<const uint32_t> nodes);

/// Writes the product and the Add.
void write_linear_layer(Builder& builder, const LinearLayer& layer);

}  // namespace tenon::npu::onnx
