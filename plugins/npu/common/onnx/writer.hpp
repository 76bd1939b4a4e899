// Writes a partition as an ONNX model, which is what the vendors' compilers read.
//
// Shapes are static, convolution and pooling are channels-first, and a quantized node is a float
// operator between DequantizeLinear and QuantizeLinear. The same partition always gives the same
// bytes, and they hold none of the model's own names, so their hash can name a compiled program.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/answer.hpp>
#include <tenon/sdk/graph.hpp>

#include "dialect.hpp"

namespace tenon::npu::onnx {

/// An input or output of the ONNX model. It has the value's type and shape.
struct Port {
  std::string name;
  uint32_t value;     ///< Into the graph's values.
  uint32_t position;  ///< Into the graph's inputs or outputs, and so into those of a run.
};

struct Model {
  std::string bytes;  ///< A ModelProto with its weights inside.
  /// In the model's order. An input of the graph that no ONNX node reads is left out.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Whether ONNX can express `node` with the same meaning, and otherwise why not. It says nothing of
/// what a vendor implements. The node has passed sdk::check_declared.
sdk::Answer can_write(const sdk::Node& node);

/// Writes nodes that can_write accepted. Throws TENON_UNSUPPORTED if the model would pass
/// protobuf's limit of 2 GiB.
Model write_model(sdk::Graph graph, const Dialect& dialect = {});

/// Writes only `nodes`, which are in rising order, to find out which of them a compiler rejects.
/// What they read from other nodes becomes an input, and what other nodes read from them an output.
/// A port's position is then its place in the model.
Model write_part(sdk::Graph graph, std::span<const uint32_t> nodes, const Dialect& dialect = {});

/// The nodes of the graph that a compiler's `message` names, in the order of their first mention.
/// The names of the ONNX nodes, results and constants written for node 7 begin with "tenon_n7_".
std::vector<uint32_t> nodes_named_in(std::string_view message);

}  // namespace tenon::npu::onnx
